//! A call of a public function on symbols: its arguments and globals, and all that its caller can see afterwards.

use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use tenbuf_interp::signature::{Correspondence, Extra, Place};
use tenbuf_ir::interfaces::{AddedArgument, Function};
use tenbuf_ir::{DYNAMIC, Diagnostic, Ir, Type, Value};

use crate::ProveOptions;
use crate::machine::{Claim, Data, Datum, Machine, Result, Stop};
use crate::memory::{Access, Buffer, Storage};
use crate::ops::{new_buffer, require_layout, run_function};
use crate::term::{Head, List, Term};

/// What the first program's signature says about the second's.
pub(crate) struct Signature {
    /// The types of the arguments that both have.
    inputs: &'static [Type],
    correspondence: Correspondence,
}

impl Signature {
    /// None if the signatures do not correspond.
    pub(crate) fn new(first: (&Ir, Function), second: (&Ir, Function)) -> Option<Self> {
        Some(Signature { inputs: first.1.inputs(first.0), correspondence: Correspondence::of(first, second)? })
    }
}

/// What a call has left.
pub(crate) struct Outcome {
    /// Everything that the caller can see, each with words for it. The results come first.
    pub(crate) visible: Vec<(String, Term)>,
    /// One for each heap allocation that is neither freed nor returned, with whether that is certain.
    pub(crate) leak: Option<Stop>,
    pub(crate) claims: Vec<Claim>,
    pub(crate) equalities: Vec<(Term, Term)>,
    pub(crate) accesses: Vec<Access>,
    pub(crate) holders: HashMap<Term, Value>,
}

/// Gives `buffer` the strides and offset of `ty`. Those that it leaves open are symbols if the buffer is an `argument`.
pub(crate) fn take_layout(m: &mut Machine, ty: Type, argument: Option<usize>, buffer: &mut Buffer) -> Result {
    if ty.has_identity_layout() {
        return Ok(());
    }
    let (strides, offset) = ty.strides_and_offset().ok_or_else(|| m.unknown("has a layout without strides"))?;
    // Any other buffer is told apart by its allocation, which comes after those of all arguments.
    let owner = argument.unwrap_or(usize::MAX - buffer.allocation);
    let term = |(dim, &number): (usize, &i64)| match number {
        DYNAMIC => m.terms.scalar(Head::Stride(owner, dim), &[]),
        _ => m.terms.int(number),
    };
    buffer.strides = strides.iter().chain([&offset]).enumerate().map(term).collect();
    buffer.offset = buffer.strides.pop().expect("the offset is last");
    Ok(())
}

fn argument(m: &mut Machine, signature: &Signature, position: usize, ty: Type) -> Result<Datum> {
    let (head, first_type) = (Head::Argument(position), signature.inputs[position]);
    if !ty.is_shaped() {
        return Ok(Datum::Value(m.terms.scalar(head, &[])));
    }
    let dims = first_type
        .shape()
        .filter(|_| !ty.is_scalable())
        .ok_or_else(|| m.unknown("takes an argument of unknown rank or size"))?;
    let size = |(dim, &size): (usize, &i64)| match size {
        DYNAMIC => m.terms.scalar(Head::Size(position, dim), &[]),
        _ => m.terms.int(size),
    };
    let shape: List = dims.iter().enumerate().map(size).collect();
    let contents = m.terms.array(head, &shape, &[]);
    m.require_shape_of(ty, &shape)?;
    if !ty.is_memref() {
        return Ok(Datum::Value(contents));
    }
    let storage = if signature.correspondence.is_read_only[position] { Storage::ReadOnly } else { Storage::Foreign };
    let mut buffer = new_buffer(m, storage, contents);
    take_layout(m, ty, Some(position), &mut buffer)?;
    Ok(Datum::Buffer(Rc::new(buffer)))
}

fn contents(m: &mut Machine, datum: &Datum) -> Result<Term> {
    match datum {
        Datum::Value(term) => Ok(*term),
        Datum::Buffer(buffer) => m.read(buffer),
        Datum::Function(_) => Err(m.unknown("lets a function escape")),
    }
}

/// The output or the workspace that follows `arguments`, of which the first program has the first `shared`.
fn extra_argument(
    m: &mut Machine,
    function: Function,
    arguments: &[Datum],
    shared: usize,
    role: Extra,
    expected: Option<&Outcome>,
) -> Result<Buffer> {
    let (ir, ty) = (m.ir, function.inputs(m.ir)[arguments.len()]);
    let query = match function.added_argument(ir, arguments.len()) {
        Some(AddedArgument::Workspace { size, .. }) => Some(size),
        Some(AddedArgument::Output { shape }) => shape,
        _ => None,
    };
    let mut given = Data::new();
    for (argument, ty) in arguments[..shared].iter().zip(function.inputs(ir)) {
        if let Datum::Buffer(buffer) = argument {
            given.extend(open_sizes(*ty, &buffer.shape).into_iter().map(Datum::Value));
        }
    }
    let query = query.and_then(|name| function.sibling(ir, &m.program.symbols, name));
    let query = query.filter(|query| query.inputs(ir).len() == given.len());
    let answers = query.map(|query| run_function(m, query, given)).transpose()?;
    let told: Option<List> = answers.map(|all| all.iter().map(|answer| contents(m, answer)).collect()).transpose()?;
    let (shape, storage) = match (role, expected) {
        (Extra::Output(result), Some(first)) => (m.terms.shape(first.visible[result].1), Storage::Foreign),
        // Like stack memory, it has no contents at first, and nothing frees it.
        _ => (
            told.clone().filter(|told| told.len() == 1).ok_or_else(|| m.unknown("has a workspace of no size"))?,
            Storage::Stack,
        ),
    };
    if told.is_some_and(|told| told != open_sizes(ty, &shape)) {
        return Err(m.unknown("may tell its caller other sizes than a result has"));
    }
    let contents = m.terms.undefined(&shape);
    Ok(new_buffer(m, storage, contents))
}

/// Those of `sizes` that `ty` leaves open.
fn open_sizes(ty: Type, sizes: &[Term]) -> List {
    ty.dims().iter().zip(sizes).filter(|&(&fixed, _)| fixed == DYNAMIC).map(|(_, &size)| size).collect()
}

/// Calls `function`. `expected` has the results of the first program, whose shapes the trailing arguments take.
pub(crate) fn call(
    mut m: Machine,
    function: Function,
    signature: &Signature,
    expected: Option<&Outcome>,
    options: &ProveOptions,
) -> Result<Outcome> {
    let (ir, m) = (m.ir, &mut m);
    let (shared, extra) = function.inputs(ir).split_at(signature.inputs.len());
    let mut arguments: Data =
        shared.iter().enumerate().map(|(position, &ty)| argument(m, signature, position, ty)).collect::<Result<_>>()?;
    for (&ty, &role) in extra.iter().zip(&signature.correspondence.extras) {
        let mut buffer = extra_argument(m, function, &arguments, shared.len(), role, expected)?;
        take_layout(m, ty, Some(arguments.len()), &mut buffer)?;
        arguments.push(Datum::Buffer(Rc::new(buffer)));
    }
    for global in &m.program.mutable_globals {
        m.spend()?;
        let shape = m.sizes(global.ty, &[])?;
        let contents = m.terms.array(Head::Global(global.name), &shape, &[]);
        let buffer = Rc::new(new_buffer(m, Storage::Foreign, contents));
        if m.globals.insert(global.name, buffer).is_some() {
            return Err(m.unknown("is beside modules that have mutable globals of one name"));
        }
    }

    let returned = run_function(m, function, arguments.clone())?;
    for (result, &ty) in returned.iter().zip(function.outputs(ir)) {
        if let Datum::Buffer(buffer) = result {
            require_layout(m, ty, buffer)?;
        }
    }
    let mut visible = Vec::new();
    for (position, &place) in signature.correspondence.places.iter().enumerate() {
        let datum = match place {
            _ if expected.is_none() => &returned[position],
            Place::Result(index) => &returned[index],
            Place::Argument(index) => &arguments[index],
        };
        visible.push((format!("result {position}"), contents(m, datum)?));
    }
    for position in (0..shared.len()).filter(|&position| signature.inputs[position].is_memref()) {
        visible.push((format!("argument {position}"), contents(m, &arguments[position])?));
    }
    let mut globals: Vec<_> = m.globals.iter().map(|(name, buffer)| (name.as_str(), buffer.clone())).collect();
    globals.sort_by_key(|&(name, _)| name);
    for (name, buffer) in globals {
        visible.push((format!("the global @{name}"), m.read(&buffer)?));
    }
    visible.push(("what it prints and calls".into(), m.effects));

    let owned = owned_results(m, &returned, options)?;
    Ok(Outcome {
        visible,
        leak: leak(m, &owned),
        claims: std::mem::take(&mut m.claims),
        equalities: std::mem::take(&mut m.equalities),
        accesses: std::mem::take(&mut m.memory.accesses),
        holders: std::mem::take(&mut m.holders),
    })
}

/// The allocations that the caller takes over.
fn owned_results(m: &Machine, returned: &[Datum], options: &ProveOptions) -> Result<HashSet<usize>> {
    let mut owned = HashSet::new();
    for (position, result) in returned.iter().enumerate() {
        let Datum::Buffer(buffer) = result else { continue };
        let id = m.memory.root(buffer.allocation);
        let is_own = owned.insert(id) && m.memory.allocations[id].storage == Storage::Heap;
        if options.distinct_results && !m.is_specification && !is_own {
            let error =
                m.op.error(m.ir, format_args!("gives as result {position} a buffer that its caller cannot free"));
            return Err(m.fault(error));
        }
    }
    Ok(owned)
}

fn leak(m: &Machine, owned: &HashSet<usize>) -> Option<Stop> {
    let is_leaked = |&(id, it): &(usize, &crate::memory::Allocation)| {
        it.storage == Storage::Heap && it.slot.is_none() && it.state.freed_by.is_none() && !owned.contains(&id)
    };
    let (_, allocation) = m.memory.allocations.iter().enumerate().find(is_leaked)?;
    let error: Diagnostic = allocation.made_by.error(m.ir, "allocates a buffer that is never freed");
    let error = error.help("before deallocation, pass --allow-leaks");
    // An allocation in a loop or a branch may never be made.
    let runs_for_sure = m.is_certain && allocation.made_by.block(m.ir) == Function(m.op).body(m.ir).entry(m.ir);
    Some(if runs_for_sure { Stop::Fault(error) } else { Stop::Unknown(error) })
}
