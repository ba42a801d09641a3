//! One symbolic run of one function, along one path.

use std::fmt::Display;
use std::rc::Rc;

use hashbrown::HashMap;
use smallvec::SmallVec;
use tenbuf_ir::{Attr, Block, Diagnostic, Ident, Ir, Mixed, Op, Region, Type, Value};

use crate::memory::{Access, AccessKind, AllocationId, Buffer, Memory, Storage, follow, replace};
use crate::program::Program;
use crate::term::{FIRST_BODY_LEVEL, Head, Level, List, NOTHING, ONE, TRUE, Term, Terms, Window, ZERO};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Datum {
    /// A scalar, a vector or a tensor.
    Value(Term),
    Buffer(Rc<Buffer>),
    Function(Attr),
}

pub(crate) type Data = SmallVec<[Datum; 2]>;

/// Why a run does not go on.
pub(crate) enum Stop {
    /// It must know this flag. The search runs both programs again, once for each value.
    Split(Term),
    /// No valid input takes this path.
    Invalid,
    /// It breaks a rule of memory, on every input that takes this path.
    Fault(Diagnostic),
    Unknown(Diagnostic),
}

pub(crate) type Result<T = ()> = std::result::Result<T, Stop>;

/// How control flow is followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Strategy {
    /// Split the path at each choice, rather than join its arms.
    pub(crate) splits: bool,
    /// Run each trip of a loop, rather than one that stands for all.
    pub(crate) unrolls: bool,
}

/// Something that must hold for an op to be valid. The first program's are known, and the second's must be shown.
#[derive(Clone, Copy)]
pub(crate) struct Claim {
    /// When the op runs: [`NOTHING`], or a pair of the context around and one more condition.
    pub(crate) context: Term,
    pub(crate) term: Term,
    pub(crate) op: Op,
}

pub(crate) struct Machine<'a> {
    pub(crate) program: &'a Program,
    pub(crate) ir: &'a Ir,
    pub(crate) terms: &'a mut Terms,
    /// Whether this program says what is valid, as the first of two does.
    pub(crate) is_specification: bool,
    pub(crate) strategy: Strategy,
    /// The value of [`Terms::work`] at which to give up.
    pub(crate) most_work: usize,

    pub(crate) op: Op,
    pub(crate) values: HashMap<Value, Datum>,
    pub(crate) memory: Memory,
    pub(crate) globals: HashMap<Ident, Rc<Buffer>>,
    /// The stack allocations whose scopes have not ended.
    pub(crate) stack: Vec<AllocationId>,
    /// The prints and external calls so far, as one term.
    pub(crate) effects: Term,

    pub(crate) context: Term,
    /// Whether the present op runs on every input that takes this path.
    pub(crate) is_certain: bool,
    pub(crate) claims: Vec<Claim>,
    /// Sizes of arguments that have turned out to be other terms.
    pub(crate) equalities: Vec<(Term, Term)>,

    pub(crate) loop_level: Level,
    pub(crate) body_level: Level,
    /// The indices of the innermost structured op.
    pub(crate) indices: List,
    pub(crate) call_depth: usize,
    /// The values that hold each array, for messages.
    pub(crate) holders: HashMap<Term, Value>,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(
        program: &'a Program,
        terms: &'a mut Terms,
        function: Op,
        strategy: Strategy,
        most_work: usize,
    ) -> Self {
        Machine {
            program,
            ir: &program.ir,
            terms,
            is_specification: false,
            strategy,
            most_work,
            op: function,
            values: HashMap::new(),
            memory: Memory::default(),
            globals: HashMap::new(),
            stack: Vec::new(),
            effects: NOTHING,
            context: NOTHING,
            is_certain: true,
            claims: Vec::new(),
            equalities: Vec::new(),
            loop_level: 0,
            body_level: FIRST_BODY_LEVEL,
            indices: List::new(),
            call_depth: 0,
            holders: HashMap::new(),
        }
    }

    pub(crate) fn unknown(&self, reason: impl Display) -> Stop {
        Stop::Unknown(self.op.error(self.ir, reason))
    }

    /// A broken rule. It is only a suspicion where the op may not run.
    pub(crate) fn fault(&self, diagnostic: Diagnostic) -> Stop {
        if self.is_certain {
            Stop::Fault(diagnostic)
        } else {
            Stop::Unknown(diagnostic.help("the op may never run, so this is not certain"))
        }
    }

    pub(crate) fn spend(&mut self) -> Result {
        self.terms.work += 1;
        if self.terms.work > self.most_work {
            Err(self.unknown("is where the budget of the proof ran out"))
        } else {
            Ok(())
        }
    }
}

/// Values.
impl Machine<'_> {
    pub(crate) fn get(&self, value: Value) -> Result<Datum> {
        self.values.get(&value).cloned().ok_or_else(|| self.unknown("uses a value before its definition"))
    }

    pub(crate) fn get_all(&self, values: &[Value]) -> Result<Data> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    /// A scalar, vector or tensor.
    pub(crate) fn term(&self, value: Value) -> Result<Term> {
        match self.values.get(&value) {
            Some(&Datum::Value(term)) => Ok(term),
            _ => Err(self.unknown("uses a buffer or a function as a value")),
        }
    }

    pub(crate) fn terms_of(&self, values: &[Value]) -> Result<List> {
        values.iter().map(|&value| self.term(value)).collect()
    }

    /// The operands of the present op that have this name.
    pub(crate) fn field(&self, name: &str) -> Result<List> {
        self.terms_of(self.op.field(self.ir, name).values(self.ir))
    }

    /// The list that the attribute `statics` and the operands `dynamics` of the present op spell together.
    pub(crate) fn mixed_field(&mut self, statics: &str, dynamics: &str) -> Result<List> {
        let statics = self.op.attr(self.ir, statics).and_then(Attr::as_i64_array).unwrap_or_default();
        self.mixed(&Mixed::list(statics, self.op.field(self.ir, dynamics).values(self.ir)))
    }

    pub(crate) fn mixed(&mut self, list: &[Mixed]) -> Result<List> {
        let term = |item: &Mixed| match *item {
            Mixed::Static(number) => Ok(self.terms.int(number)),
            Mixed::Dynamic(value) => self.term(value),
        };
        list.iter().map(term).collect()
    }

    pub(crate) fn buffer(&self, value: Value) -> Result<Rc<Buffer>> {
        match self.get(value)? {
            Datum::Buffer(buffer) => Ok(buffer),
            _ => Err(self.unknown("uses a value as a buffer")),
        }
    }

    pub(crate) fn shape_of(&self, value: Value) -> Result<List> {
        match self.get(value)? {
            Datum::Buffer(buffer) => Ok(buffer.shape.clone()),
            _ => Ok(self.terms.shape(self.term(value)?)),
        }
    }

    /// The sizes of `ty`, with `dynamic` for those that it leaves open.
    pub(crate) fn sizes(&mut self, ty: Type, dynamic: &[Value]) -> Result<List> {
        if ty.is_scalable() || ty.rank().is_none() || dynamic.len() < ty.dynamic_dims() {
            return Err(self.unknown(format_args!("makes a '{ty}', whose sizes are not known")));
        }
        let sizes = self.mixed(&Mixed::list(ty.dims(), &dynamic[..ty.dynamic_dims()]))?;
        sizes.iter().try_for_each(|&size| self.require_not_negative(size))?;
        Ok(sizes)
    }

    /// What `value` is, or what it holds if it is a buffer.
    pub(crate) fn contents(&mut self, value: Value) -> Result<Term> {
        match self.get(value)? {
            Datum::Buffer(buffer) => self.read(&buffer),
            _ => self.term(value),
        }
    }

    pub(crate) fn bind(&mut self, values: &[Value], data: impl IntoIterator<Item = Datum>) {
        for (&value, datum) in values.iter().zip(data) {
            if let Datum::Value(term) = datum
                && self.is_specification
                && self.terms.is_array(term)
            {
                self.holders.entry(term).or_insert(value);
            }
            self.values.insert(value, datum);
        }
    }

    /// Sets the one result of the present op.
    pub(crate) fn give(&mut self, term: Term) -> Result {
        self.bind(self.op.results(self.ir), [Datum::Value(term)]);
        Ok(())
    }

    /// Makes `term` the new contents of the destination `value`: of the buffer, or else of the op's result `position`.
    pub(crate) fn deliver(&mut self, destination: Value, position: usize, term: Term) -> Result {
        match self.get(destination)? {
            Datum::Buffer(buffer) => self.write(&buffer, term),
            _ => {
                self.bind(self.op.results(self.ir).get(position..).unwrap_or_default(), [Datum::Value(term)]);
                Ok(())
            }
        }
    }
}

/// Claims.
impl Machine<'_> {
    /// Requires that `flag` is true.
    pub(crate) fn require(&mut self, flag: Term) -> Result {
        match self.terms.head(flag) {
            Head::Int(0) if self.is_certain && self.is_specification => return Err(Stop::Invalid),
            Head::Int(0) if self.is_certain => {
                return Err(self.fault(self.op.error(self.ir, "fails: an index, a size or an assertion is wrong")));
            }
            Head::Int(value) if value != 0 => return Ok(()),
            Head::Equal if self.is_certain && self.context == NOTHING => self.note_equality(flag),
            _ => {}
        }
        self.claims.push(Claim { context: self.context, term: flag, op: self.op });
        Ok(())
    }

    fn note_equality(&mut self, equal: Term) {
        let &[earlier, later] = self.terms.parts(equal) else { return };
        match (self.terms.head(earlier), self.terms.head(later)) {
            (Head::Size(..) | Head::Int(_), Head::Size(..)) => self.equalities.push((later, earlier)),
            (Head::Size(..), Head::Int(_)) => self.equalities.push((earlier, later)),
            _ => {}
        }
    }

    pub(crate) fn require_equal(&mut self, a: Term, b: Term) -> Result {
        let flag = if a == b { TRUE } else { self.terms.equal(a, b, 64) };
        self.require(flag)
    }

    pub(crate) fn require_same_shape(&mut self, a: &[Term], b: &[Term]) -> Result {
        if a.len() != b.len() {
            self.require(ZERO)?;
            return Err(self.unknown("is given an operand of another rank"));
        }
        a.iter().zip(b).try_for_each(|(&a, &b)| self.require_equal(a, b))
    }

    /// Requires that `shape` has the rank and the static sizes of `ty`.
    pub(crate) fn require_shape_of(&mut self, ty: Type, shape: &[Term]) -> Result {
        let Some(dims) = ty.shape() else { return Ok(()) };
        let size = |(dim, &size): (usize, &i64)| {
            if size >= 0 { self.terms.int(size) } else { shape.get(dim).copied().unwrap_or(ZERO) }
        };
        let wanted: List = dims.iter().enumerate().map(size).collect();
        self.require_same_shape(shape, &wanted)
    }

    pub(crate) fn require_not_negative(&mut self, term: Term) -> Result {
        if self.terms.is_plainly_natural(term) || self.terms.is_not_negative(term) {
            return Ok(());
        }
        let flag = if self.terms.as_int(term).is_some() { ZERO } else { self.terms.scalar(Head::NotNegative, &[term]) };
        self.require(flag)
    }

    /// Requires that `window` lies in an array of `shape`.
    pub(crate) fn require_inside(&mut self, window: &Window, shape: &[Term]) -> Result {
        if window.sizes.contains(&ZERO) {
            return Ok(());
        }
        for (dim, &size) in shape.iter().enumerate() {
            self.require_not_negative(window.sizes[dim])?;
            let (last, most) = (self.terms.last(window, dim), self.terms.sub(size, ONE));
            let (low, high) = match self.terms.as_int(window.steps[dim]) {
                Some(1..) => (window.offsets[dim], last),
                Some(step) if step < 0 => (last, window.offsets[dim]),
                _ => return Err(self.unknown("has a stride that may be zero")),
            };
            let room = self.terms.sub(most, high);
            self.require_not_negative(low)?;
            self.require_not_negative(room)?;
        }
        Ok(())
    }

    /// The value of `flag` on this path.
    pub(crate) fn truth(&self, flag: Term) -> Result<bool> {
        let atom = self.terms.atom_of(flag);
        match self.terms.head(atom) {
            Head::Int(value) => Ok(value != 0),
            Head::Undefined => Err(self.unknown("depends on an undefined condition")),
            _ if self.terms.is_closed(atom) => Err(Stop::Split(atom)),
            _ => Err(self.unknown("depends on a condition that changes from trip to trip")),
        }
    }

    /// Runs `run` for what happens only under `condition`.
    pub(crate) fn under<T>(&mut self, condition: Term, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = (self.context, self.is_certain, self.op);
        (self.context, self.is_certain) = (self.terms.tuple(&[self.context, condition]), false);
        let inner = self.context;
        let outcome = run(self)?;
        let has_called_out = self.context != inner;
        (self.context, self.is_certain, self.op) = outer;
        if has_called_out {
            self.may_have_stopped();
        }
        Ok(outcome)
    }

    /// Notes a call that need not return. What follows it says nothing about what precedes it.
    pub(crate) fn may_have_stopped(&mut self) {
        (self.context, self.is_certain) = (self.terms.tuple(&[self.context, NOTHING]), false);
    }
}

/// Memory.
impl Machine<'_> {
    /// Fails if the allocation of `buffer` has been freed. `verb` says what the present op does to it.
    pub(crate) fn check_alive(&self, buffer: &Buffer, verb: &str) -> Result {
        let allocation = &self.memory.allocations[self.memory.root(buffer.allocation)];
        let freed_by = |&id: &AllocationId| self.memory.state(id).freed_by;
        let Some(free) = allocation.state.freed_by.or_else(|| allocation.stands_for.iter().find_map(freed_by)) else {
            return Ok(());
        };
        let error = self.op.error(self.ir, format_args!("{verb} a buffer that has been freed"));
        let error = error.note(free.loc(self.ir), "its life ends here");
        Err(self.fault(error.note(allocation.made_by.loc(self.ir), "it is allocated here")))
    }

    fn access(&mut self, kind: AccessKind, buffer: &Rc<Buffer>) -> Result<Term> {
        self.check_alive(buffer, if kind == AccessKind::Read { "reads" } else { "writes to" })?;
        let allocation = &self.memory.allocations[buffer.allocation];
        if allocation.is_hidden || buffer.path.is_none() {
            return Err(self.unknown(
                "reaches memory through a base buffer, the bytes of an arena or a buffer that a loop has exchanged",
            ));
        }
        let state = allocation.state;
        self.memory.accesses.push(Access { kind, op: self.op, buffer: buffer.clone(), state });
        Ok(state.contents)
    }

    pub(crate) fn read(&mut self, buffer: &Rc<Buffer>) -> Result<Term> {
        let contents = self.access(AccessKind::Read, buffer)?;
        Ok(follow(self.terms, contents, buffer.steps()))
    }

    pub(crate) fn write(&mut self, buffer: &Rc<Buffer>, part: Term) -> Result {
        let contents = self.access(AccessKind::Write, buffer)?;
        let allocation = &self.memory.allocations[buffer.allocation];
        if allocation.storage == Storage::ReadOnly && !buffer.shape.contains(&ZERO) {
            let error = self.op.error(self.ir, "writes to a constant, or to an argument that must stay as it is");
            return Err(self.fault(error.note(allocation.made_by.loc(self.ir), "the buffer comes from here")));
        }
        // In a valid program the sizes are equal, even where their terms differ. The buffer keeps its own.
        let part = self.terms.reshape(part, &buffer.shape);
        let contents = replace(self.terms, contents, buffer.steps(), part);
        self.memory.set(self.terms, buffer.allocation, contents, self.op);
        Ok(())
    }

    /// Ends the stack allocations from `depth` on.
    pub(crate) fn end_scope(&mut self, depth: usize) {
        for id in self.stack.split_off(depth) {
            self.memory.free(id, self.op);
        }
    }
}

/// Regions.
impl Machine<'_> {
    /// Runs the ops of `block` but for its terminator, which it returns.
    pub(crate) fn run_block(&mut self, block: Block) -> Result<Op> {
        let end = block.last(self.ir).ok_or_else(|| self.unknown("has an empty block"))?;
        for op in block.ops(self.ir).take_while(|&op| op != end) {
            self.op = op;
            self.spend()?;
            self.program.meaning(op)(self, op)?;
        }
        self.op = end;
        self.spend()?;
        Ok(end)
    }

    /// Runs `region` on `arguments`, and gives the operands of the terminator that leaves it.
    pub(crate) fn run_region(&mut self, region: Region, mut arguments: Data) -> Result<Data> {
        let Some(mut block) = region.entry(self.ir) else { return Ok(Data::new()) };
        let outer = self.op;
        loop {
            self.bind(block.arguments(self.ir), arguments);
            let end = tenbuf_ir::with_stack(|| self.run_block(block))?;
            if end.successors(self.ir).is_empty() {
                if !end.regions(self.ir).is_empty() {
                    return Err(self.unknown("is a terminator that the proof does not know"));
                }
                let results = self.get_all(end.operands(self.ir))?;
                self.op = outer;
                return Ok(results);
            }
            (block, arguments) = crate::ops::jump(self, end)?;
        }
    }
}
