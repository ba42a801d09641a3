//! One function of both modules, on one input.

use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::interfaces::{AddedArgument, Function};
use tenbuf_ir::{DYNAMIC, Diagnostic, Ir, Op, Type};

use super::inputs::{Generator, hints};
use super::signature::{Correspondence, Extra, Place};
use super::{CompareOptions, Finding, Side, Verdict};
use crate::print::{Event, Sink};
use crate::program::Program;
use crate::shape;
use crate::{Buffer, Data, Datum, Fault, FaultKind, Machine, Result, Scalar, Storage, Tensor, format_scalar};

/// How many elements of an argument a report shows.
const SHOWN_ELEMENTS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Same,
    /// The input is not valid, or the original does not end on it.
    Rejected,
    /// Something keeps the two from being compared.
    Obstacle,
    Different,
}

pub(super) struct Trial {
    pub(super) outcome: Outcome,
    pub(super) steps: u64,
    /// Whether another attempt could go differently.
    pub(super) is_seeded: bool,
    pub(super) fault: Option<FaultKind>,
    cause: Option<(Side, Diagnostic)>,
    input: Vec<String>,
}

impl Trial {
    pub(super) fn report(self, verdict: Verdict, finding: &mut Finding) {
        (finding.verdict, finding.input, finding.cause, finding.fault) = (verdict, self.input, self.cause, self.fault);
    }
}

/// Why a trial did not end in agreement.
struct Stop {
    outcome: Outcome,
    side: Side,
    diagnostic: Diagnostic,
    fault: Option<FaultKind>,
}

impl Stop {
    fn before(fault: Fault) -> Self {
        let (outcome, diagnostic) = match fault.kind {
            FaultKind::Unsupported => (Outcome::Obstacle, fault.diagnostic),
            _ => (
                Outcome::Rejected,
                fault.diagnostic.help("the first module ran to its end on none of the inputs tried"),
            ),
        };
        Stop { outcome, side: Side::Before, diagnostic, fault: Some(fault.kind) }
    }

    fn after(fault: Fault) -> Self {
        let is_unknown = matches!(fault.kind, FaultKind::Unsupported | FaultKind::Limit);
        let outcome = if is_unknown { Outcome::Obstacle } else { Outcome::Different };
        Stop { outcome, side: Side::After, diagnostic: fault.diagnostic, fault: Some(fault.kind) }
    }

    fn differs(side: Side, diagnostic: Diagnostic) -> Self {
        Stop { outcome: Outcome::Different, side, diagnostic, fault: None }
    }
}

pub(super) struct Pair<'a> {
    programs: &'a [Program; 2],
    functions: [Function; 2],
    options: &'a CompareOptions,
    hints: Vec<i64>,
    /// None if the signatures do not correspond.
    signature: Option<Correspondence>,
}

impl<'a> Pair<'a> {
    pub(super) fn new(programs: &'a [Program; 2], functions: [Function; 2], options: &'a CompareOptions) -> Self {
        let [before, after] = [0, 1].map(|side| (&programs[side].ir, functions[side]));
        Pair {
            programs,
            functions,
            options,
            hints: hints(&programs[0].ir, functions[0].0),
            signature: Correspondence::of(before, after),
        }
    }

    pub(super) fn unreached_blocks(&self) -> usize {
        let (ir, entered) = (&self.programs[0].ir, self.programs[0].entered.borrow());
        let holders = self.functions[0].0.walk(ir).filter(|op| op.next(ir).is_some() || op == &self.functions[0].0);
        holders
            .flat_map(|op| op.regions(ir))
            .flat_map(|region| region.blocks(ir))
            .filter(|&block| !entered[block])
            .count()
    }

    /// Makes up the input of this attempt, and gives the first module at most `steps` on it.
    pub(super) fn run(&self, attempt: u32, steps: u64) -> Trial {
        let mut generator = Generator::for_attempt(self.options.seed, attempt, &self.hints);
        let seed = generator.below(1 << 30) as u64;
        let [mut before, mut after] = [0, 1].map(|side| {
            let sink = Sink::Events { events: Vec::new(), seed };
            let mut limits = self.options.limits;
            limits.steps = if side == 0 { limits.steps.min(steps) } else { limits.steps };
            Machine::new(&self.programs[side], self.functions[side], limits, sink)
        });
        let mut input = Vec::new();
        let stop = self.run_both(&mut before, &mut after, &mut generator, attempt % 2 == 1, &mut input).err();
        let is_seeded = !self.functions[0].inputs(before.ir).is_empty()
            || events(&before).iter().any(|it| it.label.starts_with("a call"));
        Trial {
            outcome: stop.as_ref().map_or(Outcome::Same, |stop| stop.outcome),
            steps: before.stats.steps.min(steps).saturating_add(after.stats.steps),
            is_seeded,
            fault: stop.as_ref().and_then(|stop| stop.fault),
            cause: stop.map(|stop| (stop.side, stop.diagnostic)),
            input,
        }
    }

    fn run_both<'p>(
        &self,
        before: &mut Machine<'p>,
        after: &mut Machine<'p>,
        generator: &mut Generator,
        is_strided: bool,
        input: &mut Vec<String>,
    ) -> Result<(), Stop> {
        let [old, new] = self.functions;
        let Some(signature) = &self.signature else {
            return Err(Stop::after(
                after.unsupported("has a signature that does not correspond to the first module's"),
            ));
        };
        let (mut given, mut old_arguments, mut new_arguments) = (Vec::new(), Data::new(), Data::new());
        for (position, (&old_type, &new_type)) in old.inputs(before.ir).iter().zip(new.inputs(after.ir)).enumerate() {
            let mut contents = generator.contents(before, old_type).map_err(Stop::before)?;
            contents.argument = Some(position as u32);
            // An unranked memref is nearly always cast to the identity layout.
            let gaps = (is_strided && new_type.rank().is_some()).then(|| generator.below(1 << 30) as u64);
            old_arguments.push(pass(before, &contents, old_type, gaps).map_err(Stop::before)?);
            let unfit = |fault| Stop { side: Side::After, ..Stop::before(fault) };
            new_arguments.push(pass(after, &contents, new_type, gaps).map_err(unfit)?);
            input.push(describe(position, &contents, old_type, &new_arguments[position]));
            given.push(contents);
        }

        let old_results = match before.call(old.0, old_arguments.clone()) {
            Err(fault) if fault.kind == FaultKind::Exit => {
                return self.same_exit(before, after, signature, new_arguments);
            }
            outcome => outcome.map_err(Stop::before)?,
        };
        let expected =
            old_results.iter().map(|it| before.snapshot(it)).collect::<Result<Vec<_>>>().map_err(Stop::before)?;
        let sizes: Vec<&[i64]> = expected.iter().map(|contents| contents.sizes()).collect();
        self.add_extras(after, signature, &mut new_arguments, &sizes)?;
        let outcome = after.call(new.0, new_arguments.clone());
        // A wrong print before a fault is the first difference.
        same_events(before, after, outcome.is_ok())?;
        let new_results = outcome.map_err(Stop::after)?;

        for (position, (place, expected)) in signature.places.iter().zip(&expected).enumerate() {
            let found = match *place {
                Place::Result(index) => &new_results[index],
                Place::Argument(index) => &new_arguments[index],
            };
            let element = old.outputs(before.ir)[position].element();
            same_datum(after, new.0, &format!("result {position}"), expected, found, element)?;
        }
        for (position, given) in given.iter().enumerate() {
            self.same_argument(before, after, position, given, [&old_arguments[position], &new_arguments[position]])?;
        }
        same_globals(before, after)?;
        if self.options.distinct_results {
            after.check_distinct(new.0, &new_results).map_err(Stop::after)?;
        }
        match after.leaks(&new_results) {
            (count, Some(leak)) if !self.options.allow_leaks && count > before.leaks(&old_results).0 => {
                Err(Stop::after(leak))
            }
            _ => Ok(()),
        }
    }

    /// Appends the outputs and the workspaces to `arguments`. `sizes` are those of the first function's results.
    fn add_extras(
        &self,
        after: &mut Machine,
        signature: &Correspondence,
        arguments: &mut Data,
        sizes: &[&[i64]],
    ) -> Result<(), Stop> {
        let (ir, new) = (after.ir, self.functions[1]);
        let mut given = Data::new();
        for (argument, ty) in arguments.iter().zip(new.inputs(ir)) {
            if let (Datum::Buffer(buffer), Some(shape)) = (argument, ty.shape()) {
                given.extend(open_sizes(shape, &buffer.sizes).map(|size| Datum::Scalar(Scalar::Int(size))));
            }
        }
        for &extra in &signature.extras {
            let ty = new.inputs(ir)[arguments.len()];
            let query = match new.added_argument(ir, arguments.len()) {
                Some(AddedArgument::Workspace { size, .. }) => Some(size),
                Some(AddedArgument::Output { shape }) => shape,
                _ => None,
            };
            let query = query.and_then(|name| new.sibling(ir, &after.program.symbols, name));
            let query = query.filter(|query| query.inputs(ir).len() == given.len());
            let answers = query.map(|query| after.call(query.0, given.clone())).transpose().map_err(Stop::after)?;
            let as_size = |datum: &Datum| if let Datum::Scalar(Scalar::Int(size)) = *datum { size } else { -1 };
            let told: Option<Vec<i64>> = answers.map(|answers| answers.iter().map(as_size).collect());
            let needed = match extra {
                Extra::Output(result) => sizes[result],
                Extra::Workspace => told.as_deref().filter(|told| told.len() == 1).unwrap_or(&[0]),
            };
            if told.as_ref().is_some_and(|told| !open_sizes(ty.dims(), needed).eq(told.iter().copied())) {
                let message = format!(
                    "tells its caller the wrong sizes for argument {}, which needs {needed:?}",
                    arguments.len()
                );
                return Err(Stop::differs(Side::After, new.0.error(ir, message)));
            }
            arguments.push(after.allocate(ty, needed, Storage::Argument).map_err(Stop::after)?.into());
        }
        Ok(())
    }

    /// Checks that the second module exits as the first has, after the same prints.
    fn same_exit(
        &self,
        before: &mut Machine,
        after: &mut Machine,
        signature: &Correspondence,
        mut arguments: Data,
    ) -> Result<(), Stop> {
        let new = self.functions[1];
        let outputs = self.functions[0].outputs(before.ir);
        // The first module gave no result to take the sizes from.
        if signature.extras.iter().any(|extra| matches!(*extra, Extra::Output(it) if !outputs[it].has_static_shape())) {
            return Err(Stop::before(before.invalid("ends the program before the sizes of its results are known")));
        }
        let sizes: Vec<&[i64]> = outputs.iter().map(|ty| ty.shape().unwrap_or_default()).collect();
        self.add_extras(after, signature, &mut arguments, &sizes)?;
        let fault = after.call(new.0, arguments).err();
        let has_exited = fault.as_ref().is_some_and(|fault| fault.kind == FaultKind::Exit);
        same_events(before, after, has_exited)?;
        match fault {
            Some(_) if has_exited => Ok(()),
            Some(fault) => Err(Stop::after(fault)),
            None => Err(Stop::differs(Side::After, new.0.error(after.ir, "returns where the first module exits"))),
        }
    }

    fn same_argument(
        &self,
        before: &mut Machine,
        after: &mut Machine,
        position: usize,
        given: &Tensor,
        arguments: [&Datum; 2],
    ) -> Result<(), Stop> {
        let [old, new] = self.functions;
        let (element, attrs) = (old.inputs(before.ir)[position].element(), old.argument_attrs(before.ir, position));
        let writable = attrs.get("bufferization.writable").and_then(|attr| attr.as_bool());
        let is_read_only = self.signature.as_ref().is_some_and(|signature| signature.is_read_only[position]);
        match arguments {
            [Datum::Buffer(buffer), found] if !before.heap.allocations[buffer.allocation].is_donated => {
                let expected = before.snapshot(arguments[0]).map_err(Stop::before)?;
                same_datum(after, new.0, &format!("argument {position}"), &expected, found, element)
            }
            [Datum::Tensor(_), found @ Datum::Buffer(_)] if is_read_only => {
                same_datum(after, new.0, &format!("read-only argument {position}"), given, found, element)
            }
            // A tensor that stays one belongs to the caller.
            [Datum::Tensor(_), Datum::Tensor(_)] if writable != Some(true) => {
                let writer = |m: &Machine| {
                    let mut lent = m.heap.allocations.iter().filter(|it| it.lent_from == Some(position as u32));
                    lent.find_map(|it| it.last_writer)
                };
                writer(after).filter(|_| writer(before).is_none()).map_or(Ok(()), |op| {
                    let message = format_args!("writes to the buffer of read-only argument {position}");
                    Err(Stop::differs(Side::After, op.error(after.ir, message)))
                })
            }
            _ => Ok(()),
        }
    }
}

/// Those of `sizes` that `shape` leaves open.
fn open_sizes<'a>(shape: &'a [i64], sizes: &'a [i64]) -> impl Iterator<Item = i64> + 'a {
    shape.iter().zip(sizes).filter(|&(&fixed, _)| fixed == DYNAMIC).map(|(_, &size)| size)
}

/// The argument of type `ty` that holds `contents`. With a seed for `gaps`, its dynamic offset and strides leave some.
fn pass(m: &mut Machine, contents: &Tensor, ty: Type, gaps: Option<u64>) -> Result<Datum> {
    if !ty.is_memref() {
        return m.embody(contents, ty, Storage::Argument);
    }
    let mut generator = gaps.map(Generator::plain);
    let mut choose = |_, least: i64| generator.as_mut().map_or(least, |it| least.saturating_add(1 + it.below(2)));
    let buffer = m.allocate_with(ty, contents.sizes(), Storage::Argument, &mut choose)?;
    m.write(&buffer, contents)?;
    if !buffer.has_type(ty) || m.read(&buffer)?.elements() != contents.elements() {
        return Err(m.invalid(format_args!("cannot take sizes {:?} as a '{ty}'", contents.sizes())));
    }
    m.heap.allocations[buffer.allocation].last_writer = None;
    Ok(buffer.into())
}

fn describe(position: usize, contents: &Tensor, ty: Type, passed: &Datum) -> String {
    let shown: Vec<_> = contents.elements().iter().take(SHOWN_ELEMENTS).map(|&it| spell(it, ty.element())).collect();
    let (shown, rest) = (shown.join(", "), if contents.elements().len() > SHOWN_ELEMENTS { ", ..." } else { "" });
    let layout = match passed {
        Datum::Scalar(_) => return format!("argument {position} = {shown} : {ty}"),
        Datum::Buffer(buffer) if buffer.offset != 0 || buffer.strides != shape::row_major(&buffer.sizes) => {
            let Buffer { strides, offset, .. } = &**buffer;
            format!(", with strides {strides:?} and offset {offset}")
        }
        _ => String::new(),
    };
    format!("argument {position} = [{shown}{rest}] : {}{layout}", ty.with_shape(contents.sizes()))
}

/// With all the digits that tell two floats apart.
fn spell(scalar: Scalar, ty: Type) -> String {
    match scalar {
        Scalar::Float(value) if ty == Type::f32() => format!("{:?}", value as f32),
        Scalar::Float(value) => format!("{value:?}"),
        _ => format_scalar(scalar, ty),
    }
}

fn events<'m>(m: &'m Machine) -> &'m [Event] {
    if let Sink::Events { events, .. } = &m.sink { events } else { &[] }
}

/// The error at `op` if `found` is not what `expected` allows.
fn same_contents(
    ir: &Ir,
    op: Op,
    what: &str,
    expected: &Tensor,
    found: &Tensor,
    element: Type,
) -> Result<(), Diagnostic> {
    let error = |message| Diagnostic::error(op.loc(ir), message);
    if expected.sizes() != found.sizes() {
        return Err(error(format!("{what} has sizes {:?}, but had {:?}", found.sizes(), expected.sizes())));
    }
    let same_float = |a: f64, b: f64| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
    let allows = |(&expected, &found): (&Scalar, &Scalar)| match (expected, found) {
        (Scalar::Undefined(_), _) => true,
        (Scalar::Float(a), Scalar::Float(b)) => same_float(a, b),
        (Scalar::Complex(a, b), Scalar::Complex(c, d)) => same_float(a, c) && same_float(b, d),
        _ => expected == found,
    };
    let Some(position) = expected.elements().iter().zip(found.elements()).position(|pair| !allows(pair)) else {
        return Ok(());
    };
    let place = match expected.sizes() {
        [] => String::new(),
        sizes => format!(" at {:?}", shape::indices_of(sizes, position)),
    };
    let (old, new) = (expected.elements()[position], found.elements()[position]);
    let error = error(format!("{what}{place} is {}, but was {}", spell(new, element), spell(old, element)));
    Err(if let Scalar::Undefined(origin) = new {
        error.note(origin.loc(ir), "the undefined value comes from here")
    } else {
        error
    })
}

fn same_datum(
    after: &mut Machine,
    op: Op,
    what: &str,
    expected: &Tensor,
    found: &Datum,
    element: Type,
) -> Result<(), Stop> {
    let contents =
        after.snapshot(found).map_err(|fault| Stop::after(fault.help(format!("the caller was reading {what}"))))?;
    same_contents(after.ir, op, what, expected, &contents, element).map_err(|error| {
        let writer =
            if let Datum::Buffer(it) = found { after.heap.allocations[it.allocation].last_writer } else { None };
        let error = writer
            .into_iter()
            .fold(error, |error, op| error.note(op.loc(after.ir), "its buffer was last written here"));
        Stop::differs(Side::After, error)
    })
}

fn same_events(before: &Machine, after: &Machine, has_ended: bool) -> Result<(), Stop> {
    let (old, new) = (events(before), events(after));
    let name =
        |event: &Event| if event.label.is_empty() { "a printed value".into() } else { format!("{:?}", event.label) };
    for (old, new) in old.iter().zip(new) {
        let outcome = match old.label == new.label {
            true if old.label.is_empty() => {
                same_contents(after.ir, new.op, "the printed value", &old.values, &new.values, old.element)
            }
            true => same_contents(after.ir, new.op, &old.label, &old.values, &new.values, old.element),
            false => Err(new.op.error(after.ir, format_args!("shows {} in place of {}", name(new), name(old)))),
        };
        outcome.map_err(|error| Stop::differs(Side::After, error))?;
    }
    let extra = |side, ir, event: &Event, other| {
        Err(Stop::differs(
            side,
            event.op.error(ir, format_args!("shows {}, which the {other} module does not", name(event))),
        ))
    };
    match (old.get(new.len()), new.get(old.len())) {
        (Some(event), _) if has_ended => extra(Side::Before, before.ir, event, "second"),
        (_, Some(event)) => extra(Side::After, after.ir, event, "first"),
        _ => Ok(()),
    }
}

/// Compares each mutable global that either run touched with the one of the same name.
fn same_globals<'p>(before: &mut Machine<'p>, after: &mut Machine<'p>) -> Result<(), Stop> {
    let mut pairs: HashMap<String, [Option<Op>; 2]> = HashMap::new();
    for (side, (m, other)) in [(&*before, &*after), (&*after, &*before)].into_iter().enumerate() {
        let is_constant =
            |datum: &Datum| matches!(datum, Datum::Buffer(it) if m.heap.allocations[it.allocation].is_read_only);
        for (&global, _) in m.globals.iter().filter(|(_, datum)| !is_constant(datum)) {
            let path = m.program.path(global);
            let reference = tenbuf_ir::Attr::symbol_path(&path.split("::@").map(Into::into).collect::<Vec<_>>());
            let counterpart = other.program.symbols.resolve(other.ir, other.ir.root(), reference);
            let pair = pairs.entry(path).or_insert([counterpart; 2]);
            pair[side] = Some(global);
        }
    }
    let mut pairs: Vec<_> = pairs.into_iter().collect();
    pairs.sort_unstable();
    for (name, pair) in pairs {
        let [Some(old), Some(new)] = pair else { continue };
        let expected = before.global(old).cloned().and_then(|it| before.snapshot(&it)).map_err(Stop::before)?;
        let found = after.global(new).map_err(Stop::after)?.clone();
        let element = if let Datum::Buffer(buffer) = &found { buffer.element } else { Type::i64() };
        same_datum(after, new, &format!("global @{name}"), &expected, &found, element)?;
    }
    Ok(())
}
