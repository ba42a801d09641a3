//! Deep copies of ops and regions.

use hashbrown::HashMap;

use crate::{Block, InsertPoint, Ir, Op, OpState, Region, Value, with_stack};

/// What each value and block becomes in a copy. Whatever is not listed stays itself.
#[derive(Clone, Debug, Default)]
pub struct Mapping {
    values: HashMap<Value, Value>,
    blocks: HashMap<Block, Block>,
}

impl Mapping {
    /// Makes copies use `to` where the original uses `from`.
    pub fn insert(&mut self, from: Value, to: Value) {
        self.values.insert(from, to);
    }

    /// What `value` becomes.
    pub fn get(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }
}

impl Ir {
    /// Copies `op` and all inside it to `at`, and adds its results to `mapping`.
    pub fn clone_op(&mut self, op: Op, at: InsertPoint, mapping: &mut Mapping) -> Op {
        let mut copies = Vec::new();
        let copy = self.copy_op(op, at, mapping, &mut copies);
        self.remap(&copies, mapping);
        copy
    }

    /// Appends copies of the blocks of `from` to `to`.
    pub fn clone_region(&mut self, from: Region, to: Region, mapping: &mut Mapping) {
        let mut copies = Vec::new();
        self.copy_region(from, to, mapping, &mut copies);
        self.remap(&copies, mapping);
    }

    /// Operands are mapped last, because a use may come before its definition in the text.
    fn remap(&mut self, copies: &[Op], mapping: &Mapping) {
        for &copy in copies {
            for slot in copy.slots(self) {
                self.set_operand(slot, mapping.get(slot.get(self)));
            }
        }
    }

    fn copy_op(&mut self, op: Op, at: InsertPoint, mapping: &mut Mapping, copies: &mut Vec<Op>) -> Op {
        let mut state = OpState::like(self, op);
        for block in &mut state.successors {
            *block = mapping.blocks.get(block).copied().unwrap_or(*block);
        }
        for region in op.regions(self).to_vec() {
            let copy = self.new_region();
            with_stack(|| self.copy_region(region, copy, mapping, copies));
            state.regions.push(copy);
        }
        let copy = self.create(state);
        self.place(copy, at);
        mapping.values.extend(op.results(self).iter().copied().zip(copy.results(self).iter().copied()));
        copies.push(copy);
        copy
    }

    fn copy_region(&mut self, from: Region, to: Region, mapping: &mut Mapping, copies: &mut Vec<Op>) {
        let blocks: Vec<Block> = from.blocks(self).collect();
        for &block in &blocks {
            let copy = self.add_block(to, &[]);
            mapping.blocks.insert(block, copy);
            for argument in block.arguments(self).to_vec() {
                mapping.insert(argument, self.add_argument(copy, argument.ty(self), argument.loc(self)));
            }
        }
        for block in blocks {
            for op in block.ops(self).collect::<Vec<_>>() {
                self.copy_op(op, InsertPoint::End(mapping.blocks[&block]), mapping, copies);
            }
        }
    }
}
