//! Predicts the buffer types of block arguments, which must be known before the ops that feed them are rewritten.
//!
//! Every tensor under the op is asked for its type in program order. Whoever asked for a type is asked again when
//! it changes, as it does round a loop. An argument whose type changes takes the fully dynamic layout for good.
//!
//! **Cost:** each value changes a bounded number of times, at any depth of nesting.

use std::cell::RefCell;
use std::collections::VecDeque;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use tenbuf_ir::bufferize::{BufferTypes, BufferizeOptions, Relation, dynamic_buffer_type, identity_buffer_type};
use tenbuf_ir::{Ir, Op, Result, Symbols, Type, Use, Value};

use super::services::Services;

struct Context<'s, 'a> {
    ir: &'s Ir,
    services: &'s Services<'a>,
    /// The values, not yet rewritten, whose types were asked for.
    asked: RefCell<SmallVec<[Value; 4]>>,
}

impl Services<'_> {
    pub(super) fn predict_argument(&mut self, ir: &Ir, argument: Value) -> Result<Type> {
        if self.predicted[argument].is_none() {
            match self.evaluate(ir, argument)? {
                (Some(ty), asked) if asked.is_empty() => return Ok(ty),
                _ => self.predict_all(ir, argument.owner(ir))?,
            }
        }
        // Nothing flows into the arguments of a block that cannot be reached.
        self.predicted[argument].map_or_else(|| self.options.unknown_type(ir, argument), Ok)
    }

    /// All operands of the op of `result` have their buffers.
    pub(super) fn predict_result(&self, ir: &Ir, result: Value) -> Result<Type> {
        self.evaluate(ir, result)?.0.map_or_else(|| self.options.unknown_type(ir, result), Ok)
    }

    fn evaluate(&self, ir: &Ir, value: Value) -> Result<(Option<Type>, SmallVec<[Value; 4]>)> {
        let cx = Context { ir, services: self, asked: RefCell::default() };
        let ty = match self.options.model(ir, value.owner(ir)) {
            Some(model) => model.buffer_type(value, &cx)?,
            None => Some(self.options.unknown_type(ir, value)?),
        };
        let is_copied =
            |&(slot, _): &(Use, _)| self.decisions.copy_for(slot).is_some_and(|copy| copy.result == Some(value));
        let is_new = self.decisions.aliasing_operands(value).first().is_some_and(is_copied);
        Ok((ty.map(|ty| if is_new { identity_buffer_type(ty, ty.memory_space()) } else { ty }), cx.asked.into_inner()))
    }

    fn predict_all(&mut self, ir: &Ir, root: Op) -> Result<()> {
        let mut queue = VecDeque::new();
        for op in root.walk(ir) {
            let arguments =
                op.regions(ir).iter().flat_map(|region| region.blocks(ir)).flat_map(|block| block.arguments(ir));
            let results = if op == root { &[] } else { op.results(ir) };
            queue.extend(arguments.chain(results).filter(|value| value.ty(ir).is_tensor_like()).copied());
        }
        let mut queued: HashSet<Value> = queue.iter().copied().collect();
        let mut dependents: HashMap<Value, SmallVec<[Value; 2]>> = HashMap::new();
        while let Some(value) = queue.pop_front() {
            queued.remove(&value);
            let (ty, asked) = self.evaluate(ir, value)?;
            asked.into_iter().for_each(|source| dependents.entry(source).or_default().push(value));
            let ty = match (ty, self.predicted[value]) {
                (Some(ty), Some(old)) if ty != old && value.is_argument(ir) => {
                    dynamic_buffer_type(ty, ty.memory_space())
                }
                (Some(ty), _) => ty,
                (None, _) => continue,
            };
            if self.predicted[value].replace(ty) != Some(ty) {
                queue.extend(
                    dependents.remove(&value).into_iter().flatten().filter(|&dependent| queued.insert(dependent)),
                );
            }
        }
        Ok(())
    }
}

impl BufferTypes for Context<'_, '_> {
    fn ir(&self) -> &Ir {
        self.ir
    }

    fn options(&self) -> &BufferizeOptions {
        self.services.options
    }

    fn symbols(&self) -> &Symbols {
        &self.services.symbols
    }

    fn operand_type(&self, operand: Use) -> Result<Option<Type>> {
        let (ir, services, value) = (self.ir, self.services, operand.get(self.ir));
        let ty = match services.known_buffer(ir, value) {
            _ if !value.ty(ir).is_tensor_like() => Some(value.ty(ir)),
            Some(buffer) => Some(buffer.ty(ir)),
            None if services.options.model(ir, value.owner(ir)).is_none() => {
                Some(services.options.unknown_type(ir, value)?)
            }
            None => {
                self.asked.borrow_mut().push(value);
                services.predicted[value]
            }
        };
        let is_new = services.decisions.copy_for(operand).is_some_and(|copy| copy.result.is_none());
        Ok(ty.map(|ty| if is_new { identity_buffer_type(value.ty(ir), ty.memory_space()) } else { ty }))
    }

    fn default_type(&self, value: Value) -> Result<Option<Type>> {
        let (ir, options, tensor) = (self.ir, self.services.options, value.ty(self.ir));
        let (owner, sources) = (value.owner(ir), self.services.decisions.aliasing_operands(value));
        if options.model(ir, owner).is_some_and(|model| model.allocates(value, ir)) {
            return options.new_buffer_type(ir, owner, tensor).map(Some);
        }
        match sources {
            [] if value.is_argument(ir) && value.block(ir).is_some_and(|block| !block.is_entry(ir)) => Ok(None),
            [] => options.unknown_type(ir, value).map(Some),
            _ if sources.iter().all(|&(_, relation)| relation == Relation::Equivalent) => {
                self.joined_type(value, &mut sources.iter().rev().map(|&(slot, _)| slot))
            }
            [(slot, relation), ..] => Ok(self.operand_type(*slot)?.map(|ty| match *relation {
                Relation::Reshaped if sources.len() == 1 && ty.has_identity_layout() => {
                    identity_buffer_type(tensor, ty.memory_space())
                }
                _ => dynamic_buffer_type(tensor, ty.memory_space()),
            })),
        }
    }
}
