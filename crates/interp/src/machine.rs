//! The state of a run: SSA values, control flow and limits.
//!
//! **Cost:** there is one slot per SSA value. A call saves a slot when it first sets it and restores it on return, so
//! no environment is ever copied. A value is dropped after its last use.

use std::fmt::Display;
use std::rc::Rc;

use tenbuf_ir::decl::Trait;
use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::smallvec::SmallVec;
use tenbuf_ir::{Attr, Block, DYNAMIC, Ir, Op, Region, Table, Type, Value, with_stack};

use crate::heap::{Allocation, Heap};
use crate::print::Sink;
use crate::program::Program;
use crate::race::{Clock, History};
use crate::scalar::is_representable;
use crate::shape::{self, Dims, Slice};
use crate::task::Tasks;
use crate::value::Cells;
use crate::{Buffer, Datum, Eval, Fault, FaultKind, Result, Scalar, Stats, Tensor};

/// The operands of a terminator, the arguments of a block, or the like.
pub type Data = SmallVec<[Datum; 4]>;

/// Where a runaway program is stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most work: one step for each op executed, and one for each element that a tensor or buffer op handles.
    pub steps: u64,
    /// The most bytes that the interpreter itself may hold. An element of any type takes 24.
    pub memory: u64,
    /// How deeply calls may nest.
    pub call_depth: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Limits { steps: 500_000_000, memory: 2 << 30, call_depth: 50_000 }
    }
}

#[derive(Clone, Default)]
struct Slot {
    datum: Option<Datum>,
    /// The call that it belongs to.
    depth: u32,
}

/// A tensor that the iterations of a parallel loop fill together.
struct SharedOutput {
    argument: Value,
    tensor: Tensor,
    history: Vec<History>,
}

/// A run in progress, as the semantics of an op see it. Faults that its methods return are located at that op.
pub struct Machine<'p> {
    /// The module.
    pub ir: &'p Ir,
    pub(crate) program: &'p Program,
    /// The op that is being executed.
    pub(crate) op: Op,
    pub(crate) heap: Heap,
    pub(crate) clock: Clock,
    pub(crate) stats: Stats,
    pub(crate) sink: Sink<'p>,
    pub(crate) globals: HashMap<Op, Datum>,
    pub(crate) tasks: Tasks,
    limits: Limits,
    slots: Table<Value, Slot>,
    saved: Vec<(Value, Slot)>,
    depth: u32,
    shared: Vec<SharedOutput>,
}

/// Values.
impl<'p> Machine<'p> {
    pub(crate) fn new(program: &'p Program, function: Function, limits: Limits, sink: Sink<'p>) -> Self {
        Machine {
            ir: &program.ir,
            program,
            op: function.0,
            heap: Heap::default(),
            clock: Clock::default(),
            stats: Stats::default(),
            sink,
            globals: HashMap::new(),
            tasks: Tasks::default(),
            limits,
            slots: Table::default(),
            saved: Vec::new(),
            depth: 0,
            shared: Vec::new(),
        }
    }

    /// What `value` holds.
    #[inline]
    pub fn get(&self, value: Value) -> Result<&Datum> {
        self.slots[value].datum.as_ref().ok_or_else(|| self.unsupported("uses a value that no executed op defines"))
    }

    /// What `value` holds. If this is its last use, it moves out, so that a tensor can be changed in place.
    /// Ask for the same operand no more afterwards.
    #[inline]
    pub fn take(&mut self, value: Value) -> Result<Datum> {
        let moved = if self.program.taker[value] == Some(self.op) { self.slots[value].datum.take() } else { None };
        moved.map_or_else(|| self.get(value).cloned(), Ok)
    }

    /// [Takes](Machine::take) each of `values`.
    pub fn take_all(&mut self, values: &[Value]) -> Result<Data> {
        let mut data = Data::new();
        values.iter().try_for_each(|&value| self.take(value).map(|datum| data.push(datum)))?;
        Ok(data)
    }

    /// Gives `value` its contents.
    #[inline]
    pub fn set(&mut self, value: Value, datum: impl Into<Datum>) {
        let old = std::mem::replace(&mut self.slots[value], Slot { datum: Some(datum.into()), depth: self.depth });
        if old.depth != self.depth {
            self.saved.push((value, old));
        }
    }

    /// Sets the op's one result, which must have the sizes and the layout that its type promises.
    pub fn finish(&mut self, datum: impl Into<Datum>) -> Result {
        let (datum, result) = (datum.into(), self.op.result(self.ir, 0));
        self.check_type(&datum, result.ty(self.ir))?;
        self.set(result, datum);
        Ok(())
    }

    /// Sets all results of the op.
    pub fn finish_all(&mut self, data: impl IntoIterator<Item = Datum>) -> Result {
        self.op.results(self.ir).iter().zip(data).try_for_each(|(&result, datum)| {
            self.check_type(&datum, result.ty(self.ir))?;
            self.set(result, datum);
            Ok(())
        })
    }

    #[inline]
    fn check_type(&self, datum: &Datum, ty: Type) -> Result {
        match (datum, ty.shape()) {
            (Datum::Tensor(tensor), Some(wanted)) => {
                let agree = |(&wanted, &found): (&i64, &i64)| wanted == DYNAMIC || wanted == found;
                if wanted.len() == tensor.sizes().len() && wanted.iter().zip(tensor.sizes()).all(agree) {
                    return Ok(());
                }
                Err(self.invalid(format_args!("gives sizes {:?} the type '{ty}'", tensor.sizes())))
            }
            (Datum::Buffer(buffer), _) if !buffer.has_type(ty) => {
                let Buffer { sizes, strides, offset, .. } = &**buffer;
                let message =
                    format_args!("gives sizes {sizes:?}, strides {strides:?} and offset {offset} the type '{ty}'");
                Err(self.buffer_fault(FaultKind::Invalid, buffer, message))
            }
            _ => Ok(()),
        }
    }

    /// The number that `value` holds, which may be undefined.
    #[inline]
    pub fn scalar(&self, value: Value) -> Result<Scalar> {
        match self.get(value)? {
            Datum::Scalar(scalar) => Ok(*scalar),
            _ => Err(self.wrong_kind(value)),
        }
    }

    /// `value` as an element to store.
    pub fn element(&mut self, value: Value) -> Result<Scalar> {
        let datum = self.get(value)?.clone();
        Ok(self.to_element(datum))
    }

    /// `scalar`, unless it is undefined. `role` says what it is for: "an index", "a branch".
    #[inline]
    pub fn defined(&self, scalar: Scalar, role: &str) -> Result<Scalar> {
        let Scalar::Undefined(origin) = scalar else { return Ok(scalar) };
        let fault = self.fault(FaultKind::Undefined, format_args!("lets an undefined value reach {role}"));
        Err(fault.note(origin.loc(self.ir), "the undefined value comes from here"))
    }

    /// The defined integer that `value` holds.
    #[inline]
    pub fn int(&self, value: Value) -> Result<i64> {
        Ok(self.defined(self.scalar(value)?, "an index or a size")?.int())
    }

    /// The defined integers that `values` hold.
    #[inline]
    pub fn ints(&self, values: &[Value]) -> Result<Dims> {
        let mut numbers = Dims::new();
        values.iter().try_for_each(|&value| self.int(value).map(|number| numbers.push(number)))?;
        Ok(numbers)
    }

    /// The defined `i1` that `value` holds.
    pub fn condition(&self, value: Value) -> Result<bool> {
        Ok(self.defined(self.scalar(value)?, "a branch")?.int() != 0)
    }

    /// `statics`, with the next of `values` wherever one is dynamic.
    pub fn mixed(&self, statics: &[i64], values: &[Value]) -> Result<Dims> {
        let mut numbers = Dims::from_slice(statics);
        for (number, &value) in numbers.iter_mut().filter(|number| **number == DYNAMIC).zip(values) {
            *number = self.int(value)?;
        }
        Ok(numbers)
    }

    /// The slice that the op's `offsets`, `sizes`, `strides` and their `static_` arrays give.
    pub fn slice(&self) -> Result<Slice> {
        let list = |values, statics| {
            let statics = self.op.attr(self.ir, statics).and_then(Attr::as_i64_array).unwrap_or_default();
            self.mixed(statics, self.op.field(self.ir, values).values(self.ir))
        };
        let (offsets, sizes) = (list("offsets", "static_offsets")?, list("sizes", "static_sizes")?);
        Ok(Slice { offsets, sizes, steps: list("strides", "static_strides")? })
    }

    /// The tensor or vector that `value` holds. A number is a tensor of no dimensions.
    pub fn tensor(&self, value: Value) -> Result<Tensor> {
        self.as_tensor(self.get(value)?.clone(), value)
    }

    /// [Takes](Machine::take) the tensor or vector that `value` holds.
    pub fn take_tensor(&mut self, value: Value) -> Result<Tensor> {
        let datum = self.take(value)?;
        self.as_tensor(datum, value)
    }

    fn as_tensor(&self, datum: Datum, value: Value) -> Result<Tensor> {
        match datum {
            Datum::Tensor(tensor) => Ok(tensor),
            Datum::Scalar(scalar) if !value.ty(self.ir).is_shaped() => Ok(Tensor::new(&[], vec![scalar])),
            _ => Err(self.wrong_kind(value)),
        }
    }

    /// The buffer that `value` holds.
    #[inline]
    pub fn buffer(&self, value: Value) -> Result<Rc<Buffer>> {
        match self.get(value)? {
            Datum::Buffer(buffer) => Ok(buffer.clone()),
            _ => Err(self.wrong_kind(value)),
        }
    }

    /// The elements of the tensor, vector or buffer that `value` holds.
    pub fn contents(&mut self, value: Value) -> Result<Tensor> {
        if value.ty(self.ir).is_buffer_like() { self.read(&*self.buffer(value)?) } else { self.tensor(value) }
    }

    /// The sizes of the tensor, vector or buffer that `value` holds.
    pub fn sizes(&self, value: Value) -> Result<&[i64]> {
        match self.get(value)? {
            Datum::Tensor(tensor) => Ok(tensor.sizes()),
            Datum::Buffer(buffer) => Ok(&buffer.sizes),
            _ => Err(self.wrong_kind(value)),
        }
    }

    /// The size of the op's first operand in the dimension that its second gives, as a `dim` op has it.
    pub fn dimension(&self) -> Result<i64> {
        let (sizes, dim) = (self.sizes(self.op.operand(self.ir, 0))?, self.int(self.op.operand(self.ir, 1))?);
        let size = usize::try_from(dim).ok().and_then(|dim| sizes.get(dim).copied());
        size.ok_or_else(|| self.fault(FaultKind::OutOfBounds, format_args!("asks for dimension {dim} of {sizes:?}")))
    }

    /// The elements of the tensor, vector or buffer of defined integers that `value` holds.
    pub fn int_elements(&mut self, value: Value) -> Result<Dims> {
        let contents = self.contents(value)?;
        contents.elements().iter().map(|&it| Ok(self.defined(it, "an index or a size")?.int())).collect()
    }

    /// `tensor` with other sizes, which must have room for just as many elements.
    pub fn reshape(&self, tensor: Tensor, sizes: &[i64]) -> Result<Tensor> {
        let old = Dims::from_slice(tensor.sizes());
        tensor.reshaped(sizes).ok_or_else(|| self.invalid(format_args!("cannot reshape {old:?} to {sizes:?}")))
    }

    /// A tensor whose every element is `element`.
    pub fn filled(&mut self, sizes: &[i64], element: Scalar) -> Result<Tensor> {
        Ok(Tensor::new(sizes, vec![element; self.reserve(sizes)?]))
    }

    /// A tensor whose elements `element` computes from their indices.
    pub fn generate(
        &mut self,
        sizes: &[i64],
        mut element: impl FnMut(&mut Self, &[i64]) -> Result<Scalar>,
    ) -> Result<Tensor> {
        let mut elements = Vec::with_capacity(self.reserve(sizes)?);
        for point in shape::points(sizes) {
            elements.push(element(self, &point)?);
        }
        Ok(Tensor::new(sizes, elements))
    }

    /// The symbol that the op's attribute `name` refers to.
    pub fn symbol(&self, name: &str) -> Result<Op> {
        let found = self.op.attr(self.ir, name).and_then(|it| self.program.symbols.resolve(self.ir, self.op, it));
        found.ok_or_else(|| self.invalid("refers to an unknown symbol"))
    }

    /// The present value of a global, which starts as its [`Eval::initial_value`].
    pub fn global(&mut self, global: Op) -> Result<&mut Datum> {
        if !self.globals.contains_key(&global) {
            let user = std::mem::replace(&mut self.op, global);
            // A global is there before any parallel loop starts.
            let clock = std::mem::take(&mut self.clock);
            let datum = self.model()?.initial_value(self, global)?;
            (self.op, self.clock) = (user, clock);
            self.globals.insert(global, datum);
        }
        Ok(self.globals.get_mut(&global).expect("it was just put there"))
    }
}

/// Faults and limits.
impl Machine<'_> {
    /// A fault of the present op. The message continues `'dialect.name' op `.
    #[cold]
    pub fn fault(&self, kind: FaultKind, message: impl Display) -> Fault {
        Fault::new(kind, self.op.error(self.ir, message))
    }

    /// The fault of a program that breaks a rule of the present op.
    pub fn invalid(&self, message: impl Display) -> Fault {
        self.fault(FaultKind::Invalid, message)
    }

    /// The fault of a use of the present op that its semantics do not cover.
    pub fn unsupported(&self, message: impl Display) -> Fault {
        self.fault(FaultKind::Unsupported, message)
    }

    pub(crate) fn no_semantics(&self) -> Fault {
        match self.op.operand_types(self.ir).chain(self.op.result_types(self.ir)).find(|&ty| !is_representable(ty)) {
            Some(ty) => self.unsupported(format_args!("has no semantics for '{ty}': numbers are limited to 64 bits")),
            None => self.unsupported("has no semantics"),
        }
    }

    #[cold]
    fn wrong_kind(&self, value: Value) -> Fault {
        let undefined = self.get(value).ok().and_then(|datum| match datum {
            Datum::Scalar(scalar) => self.defined(*scalar, "a tensor or buffer operand").err(),
            _ => None,
        });
        undefined.unwrap_or_else(|| self.unsupported(format_args!("has no semantics for '{}'", value.ty(self.ir))))
    }

    /// The fault of an index outside a tensor or vector.
    pub fn out_of_bounds(&self, indices: &[i64], sizes: &[i64]) -> Fault {
        self.fault(FaultKind::OutOfBounds, format_args!("is out of bounds: index {indices:?} in sizes {sizes:?}"))
    }

    /// Fails unless `slice` lies inside something of these sizes.
    pub fn check_slice(&self, slice: &Slice, whole: &[i64]) -> Result {
        let Slice { offsets, sizes, steps } = slice;
        let message = format_args!("is out of bounds: slice {offsets:?} {sizes:?} {steps:?} of sizes {whole:?}");
        if slice.is_inside(whole) { Ok(()) } else { Err(self.fault(FaultKind::OutOfBounds, message)) }
    }

    /// Fails unless the two lists of sizes are equal.
    pub fn check_sizes(&self, a: &[i64], b: &[i64]) -> Result {
        if a == b { Ok(()) } else { Err(self.invalid(format_args!("needs equal sizes, but has {a:?} and {b:?}"))) }
    }

    /// Counts work against the limit.
    #[inline]
    pub fn spend(&mut self, steps: u64) -> Result {
        self.stats.steps = self.stats.steps.saturating_add(steps);
        if self.stats.steps > self.limits.steps {
            return Err(self.fault(FaultKind::Limit, format_args!("reaches the limit of {} steps", self.limits.steps)));
        }
        Ok(())
    }

    /// Checks that there is room and time for something of these sizes, and returns its number of elements.
    pub fn reserve(&mut self, sizes: &[i64]) -> Result<usize> {
        if sizes.iter().any(|&size| size < 0) {
            return Err(self.invalid(format_args!("has a negative size in {sizes:?}")));
        }
        self.check_memory(shape::count(sizes))?;
        self.spend(shape::count(sizes))?;
        Ok(shape::count(sizes) as usize)
    }

    fn check_memory(&self, elements: u64) -> Result {
        let records = self.heap.allocations.len() * size_of::<Allocation>()
            + self.heap.nested.len() * size_of::<Buffer>()
            + self.saved.len() * size_of::<(Value, Slot)>()
            + self.sink.held_bytes();
        let cells = Cells::live().saturating_add(elements).saturating_mul(size_of::<Scalar>() as u64);
        if cells.saturating_add(records as u64) > self.limits.memory.min(isize::MAX as u64) {
            let message = format_args!("reaches the limit of {} bytes of memory", self.limits.memory);
            return Err(self.fault(FaultKind::Limit, message));
        }
        Ok(())
    }
}

/// Control flow.
impl<'p> Machine<'p> {
    fn model(&self) -> Result<&'static dyn Eval> {
        self.program.steps[self.op].model.ok_or_else(|| self.no_semantics())
    }

    /// Executes one op that is not a terminator, as a part of the present one.
    pub fn execute(&mut self, op: Op) -> Result {
        let outer = std::mem::replace(&mut self.op, op);
        self.spend(1)?;
        let inherited = if self.heap.has_loans { self.check_loans()? } else { SmallVec::new() };
        self.model()?.eval(self, op)?;
        for (&result, loan) in op.results(self.ir).iter().zip(inherited) {
            if let Some(Datum::Tensor(tensor)) = &mut self.slots[result].datum
                && result.tied_destination(self.ir).is_some()
            {
                tensor.loan = loan;
            }
        }
        if !op.results(self.ir).is_empty() && matches!(self.slots[op.result(self.ir, 0)].datum, Some(Datum::Tensor(_)))
        {
            self.check_memory(0)?;
        }
        self.op = outer;
        Ok(())
    }

    /// Runs `region` on `arguments`, through its branches, and returns the operands of the terminator that leaves it.
    /// The values that the regions of that terminator use stay available.
    pub fn run_region(&mut self, region: Region, arguments: impl IntoIterator<Item = Datum>) -> Result<Data> {
        let Some(entry) = region.entry(self.ir) else { return Ok(Data::new()) };
        let (owner, stack) = (self.op, self.heap.stack.len());
        self.bind(entry, arguments);
        let results = with_stack(|| self.run_blocks(entry))?;
        let scope = region.parent(self.ir).unwrap_or(owner);
        if self.heap.stack.len() > stack
            && (scope.has(self.ir, Trait::AllocationScope) || scope.has(self.ir, Trait::Function))
        {
            self.unwind_stack(stack, scope);
        }
        self.op = owner;
        Ok(results)
    }

    /// Runs `region` on `arguments`, and makes what it yields the op's results.
    pub fn finish_with_region(&mut self, region: Region, arguments: impl IntoIterator<Item = Datum>) -> Result {
        let results = self.run_region(region, arguments)?;
        self.finish_all(results)
    }

    /// Runs a region that yields one element.
    pub fn run_for_element(&mut self, region: Region, arguments: impl IntoIterator<Item = Datum>) -> Result<Scalar> {
        let yielded = self.run_region(region, arguments)?.pop().ok_or_else(|| self.invalid("yields nothing"))?;
        Ok(self.to_element(yielded))
    }

    fn bind(&mut self, block: Block, arguments: impl IntoIterator<Item = Datum>) {
        self.program.entered.borrow_mut()[block] = true;
        block.arguments(self.ir).iter().zip(arguments).for_each(|(&argument, datum)| self.set(argument, datum));
    }

    fn run_blocks(&mut self, mut block: Block) -> Result<Data> {
        let ir = self.ir;
        loop {
            let Some(last) = block.last(ir) else { return Ok(Data::new()) };
            for op in block.ops(ir).take_while(|&op| op != last) {
                self.execute(op)?;
                self.release(op);
            }
            self.op = last;
            self.spend(1)?;
            if self.heap.has_loans {
                self.check_loans()?;
            }
            if last.successors(ir).is_empty() {
                return self.leave(last);
            }
            let (next, values) = self.model()?.branch(self, last)?;
            let arguments = self.take_all(values)?;
            self.release(last);
            self.bind(next, arguments);
            block = next;
        }
    }

    fn leave(&mut self, last: Op) -> Result<Data> {
        let is_terminator = last.has(self.ir, Trait::Terminator) || last.has(self.ir, Trait::ReturnLike);
        if !is_terminator || self.program.steps[last].model.is_some() {
            self.execute(last)?;
        }
        let results = if is_terminator { self.take_all(last.operands(self.ir))? } else { Data::new() };
        if last.regions(self.ir).is_empty() {
            self.release(last);
        }
        Ok(results)
    }

    #[inline]
    fn release(&mut self, op: Op) {
        for &value in &self.program.steps[op].dying {
            if self.slots[value].depth == self.depth {
                self.slots[value].datum = None;
            }
        }
    }

    /// Calls a function. One without a body must belong to MLIR's runtime library, except in a comparison.
    pub fn call(&mut self, function: Op, arguments: Data) -> Result<Data> {
        let function = Function::of(self.ir, function).ok_or_else(|| self.unsupported("calls what is no function"))?;
        if function.is_external(self.ir) {
            return self.call_external(function, arguments);
        }
        let results = self.run_in_frame(function.body(self.ir), Vec::new(), arguments)?;
        if self.depth == 0 {
            self.complete_tasks()?;
        }
        Ok(results)
    }

    /// Runs `region` with slots of its own, in which the outer values have the `captured` contents.
    pub(crate) fn run_in_frame(
        &mut self,
        region: Region,
        captured: Vec<(Value, Datum)>,
        arguments: Data,
    ) -> Result<Data> {
        if self.depth >= self.limits.call_depth {
            return Err(self.fault(FaultKind::Limit, format_args!("reaches the limit of {} nested calls", self.depth)));
        }
        self.check_memory(0)?;
        let saved = self.saved.len();
        self.depth += 1;
        captured.into_iter().for_each(|(value, datum)| self.set(value, datum));
        let results = self.run_region(region, arguments)?;
        self.depth -= 1;
        for (value, slot) in self.saved.drain(saved..) {
            self.slots[value] = slot;
        }
        Ok(results)
    }

    /// Calls `iteration` with the induction variables of each iteration of a parallel loop, and reports races
    /// between them.
    pub fn run_parallel(
        &mut self,
        [lower, upper, steps]: [&[i64]; 3],
        mut iteration: impl FnMut(&mut Self, Data) -> Result,
    ) -> Result {
        if steps.iter().any(|&step| step <= 0) {
            return Err(self.invalid(format_args!("needs positive steps, but has {steps:?}")));
        }
        let trips =
            |dim: usize| (upper[dim].saturating_sub(lower[dim]).max(0) as u64).div_ceil(steps[dim] as u64) as i64;
        self.clock.enter();
        for point in shape::points(&(0..steps.len()).map(trips).collect::<Dims>()) {
            self.clock.next_iteration();
            iteration(self, (0..steps.len()).map(|dim| Datum::from(lower[dim] + point[dim] * steps[dim])).collect())?;
        }
        self.clock.leave();
        Ok(())
    }

    /// Whether a parallel loop is running.
    pub fn is_parallel(&self) -> bool {
        self.clock.is_parallel()
    }

    /// Runs `body`, in which [`Machine::insert_shared`] may change the tensors that start as `initial` and that the block
    /// `arguments` stand for. Returns what they have become.
    pub fn with_shared_outputs(
        &mut self,
        arguments: &[Value],
        initial: &[Tensor],
        body: impl FnOnce(&mut Self) -> Result,
    ) -> Result<Data> {
        let outer = self.shared.len();
        let share = |(&argument, tensor): (&Value, &Tensor)| SharedOutput {
            argument,
            tensor: tensor.clone(),
            history: Vec::new(),
        };
        self.shared.extend(arguments.iter().zip(initial).map(share));
        body(self)?;
        Ok(self.shared.drain(outer..).map(|output| output.tensor.into()).collect())
    }

    /// Puts one iteration's `elements` in a slice of the shared output that `argument` stands for.
    pub fn insert_shared(&mut self, argument: Value, slice: &Slice, elements: &[Scalar]) -> Result {
        let Some(output) = self.shared.iter_mut().rfind(|output| output.argument == argument) else {
            return Err(self.invalid("inserts into what is not a shared output"));
        };
        output.history.resize(output.tensor.elements().len(), History::default());
        let ((offset, strides), mut other) = (slice.layout(&shape::row_major(output.tensor.sizes())), None);
        shape::for_each_address(offset, &slice.sizes, &strides, |address| {
            other = other.or(output.history[address].record(&self.clock, self.op, true));
        });
        output.tensor.insert(slice, elements);
        let Some((other, _)) = other else { return Ok(()) };
        let fault =
            self.fault(FaultKind::Race, "writes an element that another iteration of a parallel loop writes (race)");
        Err(fault.note(other.loc(self.ir), "the other iteration writes it here"))
    }
}
