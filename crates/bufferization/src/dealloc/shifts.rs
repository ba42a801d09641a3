//! Keeps the allocation of a shifted view recognisable.
//!
//! Deallocation tells at run time whether two buffers lie in one allocation by their aligned pointers. A `memref.view`
//! moves that pointer. While the view's root is the allocation, nothing is compared. But a select, a branch or a loop
//! may mix it with other buffers. From there on an `index` travels beside the buffer, its *shift*, and the address of
//! the allocation is the pointer less the shift.
//!
//! **Upstream** compares the shifted pointers, and frees the allocation under a view that lives on.

use hashbrown::{HashMap, HashSet};
use tenbuf_buffers::{Buffer, Kinds, Origins};
use tenbuf_dialect_arith as arith;
use tenbuf_ir::interfaces::{Deallocation, RegionFlow};
use tenbuf_ir::{Block, Builder, Ir, Op, Type, Value};

use super::boundary::{self, Passage};
use super::flag::buffers;

/// Whether `op` makes a view whose address may not be that of its source.
pub(super) fn shifts_address(ir: &Ir, op: Op) -> bool {
    op.address_shift(ir).is_some_and(|shift| shift.constant_int(ir) != Some(0))
}

/// For each buffer, whether it may be a shifted view of an allocation that the function owns; none if no buffer may.
pub(super) fn shifted_buffers(ir: &Ir, origins: &Origins) -> Option<Vec<bool>> {
    let is_shifted = |&buffer: &Buffer| {
        origins.value(buffer).defining_op(ir).is_some_and(|op| shifts_address(ir, op))
            && origins.kinds(buffer).meets(Kinds::OWNED)
    };
    let views: Vec<Buffer> = origins.buffers().filter(is_shifted).collect();
    (!views.is_empty()).then(|| origins.downstream(views))
}

/// The shift of each buffer that may have one.
#[derive(Default)]
pub(super) struct Shifts(HashMap<Value, Value>);

impl Shifts {
    /// Adds the shifts to the function that `origins` describe, if any root needs one.
    pub fn carry(ir: &mut Ir, origins: &Origins) -> Self {
        let mut shifts = Shifts::default();
        let Some(is_shifted) = shifted_buffers(ir, origins) else { return shifts };
        let shifted: Vec<Buffer> = origins.buffers().filter(|&buffer| is_shifted[buffer]).collect();
        if shifted.iter().all(|&buffer| origins.root(buffer) != buffer) {
            return shifts;
        }
        // An op or a block that is given one shifted buffer gets a shift for each of its buffers, in their order.
        let mut flows: Vec<(Op, Passage)> = Vec::new();
        let mut blocks = HashSet::new();
        for value in shifted.iter().map(|&buffer| origins.value(buffer)) {
            let owner = value.owner(ir);
            if shifts.0.contains_key(&value) {
                continue;
            } else if let Some(block) = value.block(ir).filter(|block| value.is_argument(ir) && !block.is_entry(ir)) {
                shifts.add_arguments(ir, &buffers(ir, block.arguments(ir)));
                blocks.insert(block);
            } else if owner.model::<dyn RegionFlow>(ir).is_some() {
                let passage = Passage::of(ir, owner);
                shifts.add_arguments(ir, &passage.arguments);
                shifts.add_results(ir, owner);
                flows.push((owner, passage));
            } else {
                shifts.compute(ir, value);
            }
        }
        // Only now does every buffer that a back edge passes have its shift.
        for (op, passage) in flows {
            shifts.pass_through(ir, op, &passage);
        }
        shifts.pass_to_blocks(ir, origins, &blocks);
        shifts
    }

    pub fn has(&self, buffer: Value) -> bool {
        self.0.contains_key(&buffer)
    }

    /// The address of the allocation under `buffer`.
    pub fn address(&self, b: &mut Builder, buffer: Value) -> Value {
        let pointer = super::flag::address(b, buffer);
        self.0.get(&buffer).map_or(pointer, |&shift| arith::subi(b, pointer, shift))
    }

    fn of(&self, b: &mut Builder, buffer: Value) -> Value {
        self.0.get(&buffer).copied().unwrap_or_else(|| arith::index(b, 0))
    }

    fn of_all(&self, ir: &mut Ir, before: Op, buffers: &[Value]) -> Vec<Value> {
        let b = &mut Builder::before(ir, before);
        buffers.iter().map(|&buffer| self.of(b, buffer)).collect()
    }

    fn add_arguments(&mut self, ir: &mut Ir, buffers: &[Value]) {
        for &buffer in buffers {
            let block = buffer.block(ir).expect("an argument has a block");
            let loc = buffer.loc(ir);
            self.0.insert(buffer, ir.add_argument(block, Type::index(), loc));
        }
    }

    fn add_results(&mut self, ir: &mut Ir, op: Op) {
        let results = buffers(ir, op.results(ir));
        let first = op.results(ir).len();
        ir.add_results(op, &vec![Type::index(); results.len()]);
        self.0.extend(results.into_iter().zip(op.results(ir)[first..].iter().copied()));
    }

    /// Computes the shift of a view or a select from those of its operands.
    fn compute(&mut self, ir: &mut Ir, value: Value) {
        let op = value.owner(ir);
        let b = &mut Builder::before(ir, op);
        let shift = if let Some(source) = value.view_source(b) {
            let inherited = self.of(b, source);
            op.address_shift(b).map_or(inherited, |own| arith::addi(b, inherited, own))
        } else if let Some([condition, first, second]) = op.model::<dyn Deallocation>(b).and_then(|it| it.choice(b, op))
        {
            let [first, second] = [first, second].map(|choice| self.of(b, choice));
            arith::select(b, condition, first, second)
        } else {
            unreachable!("only views and selects forward a buffer without a region, in a module with shifts")
        };
        self.0.insert(value, shift);
    }

    fn pass_through(&self, ir: &mut Ir, op: Op, passage: &Passage) {
        if let Some(flow) = op.model::<dyn RegionFlow>(ir).filter(|_| !passage.entering.is_empty()) {
            let shifts = self.of_all(ir, op, &passage.entering);
            flow.append_operands(ir, op, &shifts);
        }
        for exit in &passage.exits {
            let shifts = self.of_all(ir, exit.terminator, &exit.buffers);
            boundary::append_operands(ir, exit.terminator, &shifts);
        }
    }

    fn pass_to_blocks(&self, ir: &mut Ir, origins: &Origins, blocks: &HashSet<Block>) {
        if blocks.is_empty() {
            return;
        }
        let function = origins.function().0;
        let is_concerned = |op: &Op| op.successors(ir).iter().any(|successor| blocks.contains(successor));
        for branch in function.walk(ir).filter(is_concerned).collect::<Vec<_>>() {
            let mut passed = boundary::passed_values(ir, branch);
            for (index, values) in passed.iter_mut().enumerate() {
                if blocks.contains(&branch.successors(ir)[index]) {
                    let handed = buffers(ir, values);
                    values.extend(self.of_all(ir, branch, &handed));
                }
            }
            boundary::set_passed_values(ir, branch, &passed);
        }
    }
}
