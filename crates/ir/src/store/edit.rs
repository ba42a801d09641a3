//! Making, placing, changing and erasing ops.

use smallvec::SmallVec;

use super::{Definition, ERASED, Id, Link, OpData, RareParts, Span};
use crate::registry::Grouping;
use crate::{Attr, Block, Dict, Ir, Loc, Op, OpKind, OpState, Type, Use, Value};

/// A place between two ops of a block. Ops put there one after another stay in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InsertPoint {
    /// Just before this op.
    Before(Op),
    /// After the last op of this block.
    End(Block),
}

impl InsertPoint {
    /// Just after `op`, which must be in a block.
    pub fn after(ir: &Ir, op: Op) -> Self {
        op.next(ir).map_or_else(|| Self::End(op.block(ir).expect("the op is in a block")), Self::Before)
    }

    /// Before the first op of `block`.
    pub fn start(ir: &Ir, block: Block) -> Self {
        block.first(ir).map_or(Self::End(block), Self::Before)
    }

    /// The earliest place where `value` exists.
    pub fn after_value(ir: &Ir, value: Value) -> Self {
        match value.definition(ir) {
            Definition::Result(op) => Self::after(ir, op),
            Definition::Argument(block) => Self::start(ir, block),
        }
    }

    /// The block that this place is in.
    pub fn block(self, ir: &Ir) -> Block {
        match self {
            Self::Before(op) => op.block(ir).expect("the op is in a block"),
            Self::End(block) => block,
        }
    }
}

impl Ir {
    /// Makes an op that is in no block yet.
    pub fn create(&mut self, mut state: OpState) -> Op {
        let op = Op::from_index(self.ops.len());
        let attrs = state.kind.complete_attrs(&mut state);
        while state.regions.len() < state.kind.info().fixed_regions {
            state.regions.push(self.new_region());
        }
        for region in &state.regions {
            self.regions[region.index()].parent = Some(op);
        }
        let results = Span { start: self.result_pool.len() as u32, len: state.results.len() as u32 };
        for (position, &ty) in state.results.iter().enumerate() {
            let value = self.new_value(ty, Definition::Result(op), position);
            self.result_pool.push(value);
        }
        let data = OpData {
            kind: state.kind,
            attrs,
            order: 0,
            loc: state.loc,
            block: None,
            prev: None,
            next: None,
            operands: self.new_slots(op, &state.operands),
            results,
            rare: 0,
        };
        self.ops.push(data);
        if !(state.regions.is_empty() && state.successors.is_empty()) {
            *self.rare_mut(op) = RareParts {
                regions: Span::append(&mut self.region_pool, &state.regions),
                successors: Span::append(&mut self.successor_pool, &state.successors),
            };
        }
        op
    }

    fn new_slots(&mut self, owner: Op, values: &[Value]) -> Span {
        let span = Span { start: self.operands.len() as u32, len: values.len() as u32 };
        for &value in values {
            self.operands.push(value);
            self.links.push(Link { owner, prev: None, next: None });
            self.link_use(Use::from_index(self.links.len() - 1));
        }
        span
    }

    /// Puts `op` at `at`, taking it from where it was.
    pub fn place(&mut self, op: Op, at: InsertPoint) {
        if at == InsertPoint::Before(op) {
            return;
        }
        self.detach(op);
        let block = at.block(self);
        let (prev, next) = match at {
            InsertPoint::Before(next) => (next.prev(self), Some(next)),
            InsertPoint::End(block) => (block.last(self), None),
        };
        self.op_mut(op).block = Some(block);
        self.join_ops(block, prev, Some(op));
        self.join_ops(block, Some(op), next);
        self.label(op);
        self.touch(op);
    }

    /// Takes `op` out of its block and leaves it otherwise whole.
    pub fn detach(&mut self, op: Op) {
        let data = self.op_mut(op);
        if let (Some(block), prev, next) = (data.block.take(), data.prev.take(), data.next.take()) {
            self.join_ops(block, prev, next);
        }
    }

    #[inline]
    fn join_ops(&mut self, block: Block, prev: Option<Op>, next: Option<Op>) {
        match prev {
            Some(prev) => self.op_mut(prev).next = next,
            None => self.blocks[block.index()].first = next,
        }
        match next {
            Some(next) => self.op_mut(next).prev = prev,
            None => self.blocks[block.index()].last = prev,
        }
    }

    /// Erases `op` and all inside it. Whatever still uses its results must be erased or changed too.
    pub fn erase(&mut self, op: Op) {
        self.detach(op);
        let mut pending: SmallVec<[Op; 8]> = smallvec::smallvec![op];
        while let Some(op) = pending.pop() {
            if !op.regions(self).is_empty() {
                pending.extend(op.children(self));
            }
            for slot in op.slots(self) {
                self.unlink_use(slot);
            }
            let data = self.op_mut(op);
            (data.order, data.operands.len) = (ERASED, 0);
        }
    }

    /// Puts `values` in place of the results of `op`, and erases it.
    pub fn replace(&mut self, op: Op, values: &[Value]) {
        assert_eq!(op.results(self).len(), values.len(), "one value for each result of {}", op.name(self));
        for (index, &value) in values.iter().enumerate() {
            self.replace_uses(op.result(self, index), value);
        }
        self.erase(op);
    }

    /// Replaces all operands. `operandSegmentSizes` is left as it is: see [`Ir::set_field`].
    pub fn set_operands(&mut self, op: Op, values: &[Value]) {
        for slot in op.slots(self) {
            self.unlink_use(slot);
        }
        if values.len() > op.operands(self).len() {
            self.op_mut(op).operands = self.new_slots(op, values);
        } else {
            self.op_mut(op).operands.len = values.len() as u32;
            for (slot, &value) in op.slots(self).zip(values) {
                self.operands[slot.index()] = value;
                self.link_use(slot);
            }
        }
        self.touch(op);
    }

    /// Replaces the operands of the field declared as `name`, and keeps `operandSegmentSizes` right.
    pub fn set_field(&mut self, op: Op, name: &str, values: &[Value]) {
        let index = op.kind(self).operand_field(name).unwrap_or_else(|| panic!("{} has no `{name}`", op.name(self)));
        let mut operands = op.operands(self).to_vec();
        operands.splice(op.operand_group(self, index), values.iter().copied());
        self.set_operands(op, &operands);
        if let Some(sizes) = op.attr(self, Grouping::OPERAND_SIZES).and_then(|sizes| sizes.as_i32_array()) {
            let mut sizes = sizes.to_vec();
            sizes[index] = values.len() as i32;
            self.set_attr(op, Grouping::OPERAND_SIZES, Attr::i32_array(&sizes));
        }
    }

    /// Appends results to `op`. The old ones keep their handles.
    pub fn add_results(&mut self, op: Op, types: &[Type]) {
        let mut results = op.results(self).to_vec();
        for &ty in types {
            results.push(self.new_value(ty, Definition::Result(op), results.len()));
        }
        self.op_mut(op).results = Span::append(&mut self.result_pool, &results);
        self.touch(op);
    }

    /// Keeps only the results of `op` at `positions`, in that order. The others must be unused.
    pub fn select_results(&mut self, op: Op, positions: &[usize]) {
        let kept: SmallVec<[Value; 4]> = positions.iter().map(|&position| op.result(self, position)).collect();
        let start = self.op(op).results.start as usize;
        for (position, &value) in kept.iter().enumerate() {
            self.result_pool[start + position] = value;
            self.values[value.index()].position = position as u32;
        }
        self.op_mut(op).results.len = kept.len() as u32;
        self.touch(op);
    }

    /// Changes the successor at `index`.
    pub fn set_successor(&mut self, op: Op, index: usize, block: Block) {
        let range = self.rare(op).successors.range();
        self.successor_pool[range][index] = block;
        self.touch(op);
    }

    /// Replaces all attributes.
    pub fn set_attrs(&mut self, op: Op, attrs: Dict) {
        self.op_mut(op).attrs = attrs;
        self.touch(op);
    }

    /// Adds or overrides an attribute.
    pub fn set_attr(&mut self, op: Op, name: &str, value: Attr) {
        self.set_attrs(op, op.attrs(self).with(name, value));
    }

    /// Removes an attribute, if it is there.
    pub fn remove_attr(&mut self, op: Op, name: &str) {
        if op.attr(self, name).is_some() {
            self.set_attrs(op, op.attrs(self).without(name));
        }
    }

    /// Turns `op` into another kind with the same parts. The caller makes the parts fit.
    pub fn set_kind(&mut self, op: Op, kind: OpKind) {
        self.op_mut(op).kind = kind;
        self.touch(op);
    }

    /// Changes where `op` is said to come from.
    pub fn set_loc(&mut self, op: Op, loc: Loc) {
        self.op_mut(op).loc = loc;
    }

    /// Gives `op` the regions in `regions`, which belong to no op, in place of its own.
    pub fn set_regions(&mut self, op: Op, regions: &[crate::Region]) {
        for region in op.regions(self).to_vec() {
            while let Some(block) = region.entry(self) {
                self.erase_block(block);
            }
        }
        for region in regions {
            self.regions[region.index()].parent = Some(op);
        }
        self.rare_mut(op).regions = Span::append(&mut self.region_pool, regions);
    }
}
