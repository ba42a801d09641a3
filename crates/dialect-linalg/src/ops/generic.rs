//! The structured ops whose payload is written out, and the ops inside it.

use tenbuf_ir::decl::*;
use tenbuf_ir::once_cell::sync::Lazy;
use tenbuf_ir::smallvec::SmallVec;
use tenbuf_ir::{InsertPoint, register_model, registry};

use super::{CONTAINER, syntax};
use crate::attrs::{IteratorsAttr, MapsAttr};
use crate::nest::Loops;
use crate::payload::Payload;
use crate::structured::{HasMeaning, Meaning, element};
use crate::{IteratorType, Structured, verify};

op! {
    /// Any loop nest: its indexing maps, iterators and payload are all written out.
    pub struct Generic = "linalg.generic" {
        operands: { inputs: [Any], outputs: [CONTAINER] },
        results: { result_tensors: [RankedTensor] },
        attrs: { indexing_maps: MapsAttr, iterator_types: IteratorsAttr },
        optional: { doc: StrAttr, library_call: StrAttr },
        regions: { region: One },
        traits: [DestinationStyle("outputs"), RecursiveEffects, ImplicitTerminator("linalg.yield")],
        parse: parse_generic,
        print: print_generic,
        verify: verify::structured,
        names: |ir, op, name| name_arguments(ir, op, "out", name),
    }

    /// Applies its payload to each element of operands of one shape.
    pub struct Map = "linalg.map" {
        operands: { inputs: [CONTAINER], outputs: CONTAINER },
        results: { result: [RankedTensor] },
        regions: { mapper: One },
        traits: [DestinationStyle("outputs"), RecursiveEffects, ImplicitTerminator("linalg.yield")],
        parse: |p, state| parse_with_payload(p, state, None),
        print: |p, op| print_with_payload(p, op, None),
        verify: verify_map,
        names: |ir, op, name| name_values(ir, op, "mapped", name),
        finish: add_destination_argument,
    }

    /// Combines the inputs, along `dimensions`, into the outputs.
    pub struct Reduce = "linalg.reduce" {
        operands: { inputs: [CONTAINER], outputs: [CONTAINER] },
        results: { results: [RankedTensor] },
        attrs: { dimensions: DenseI64ArrayAttr },
        regions: { combiner: One },
        traits: [DestinationStyle("outputs"), RecursiveEffects, ImplicitTerminator("linalg.yield"), SameVariadicSize],
        parse: |p, state| parse_with_payload(p, state, Some("dimensions")),
        print: |p, op| print_with_payload(p, op, Some("dimensions")),
        verify: verify_reduce,
        names: |ir, op, name| name_values(ir, op, "reduced", name),
    }

    /// Ends a payload, with the new element of each output.
    pub struct Yield = "linalg.yield" {
        operands: { values: [Any] },
        traits: [Pure, ReturnLike],
        parse: parse_yield,
        print: print_yield,
        verify: |ir, op| enclosing(ir, op).map(drop),
    }

    /// The current index of the loop `dim` of the structured op around it.
    pub struct Index = "linalg.index" {
        results: { result: Index },
        attrs: { dim: I64Attr },
        traits: [Total, DependsOnParent],
        format: "$dim attr-dict `:` type($result)",
        verify: verify_index,
    }
}

register_model!(HasMeaning: Meaning { loops: Loops::Written, payload: Payload::Region } => Generic);
register_model!(HasMeaning: Meaning { loops: Loops::Pointwise, payload: Payload::Region } => Map);
register_model!(HasMeaning: Meaning { loops: Loops::Reduce, payload: Payload::Region } => Reduce);
crate::structured::register_models!(Generic, Map, Reduce);

fn name_arguments(ir: &Ir, op: Op, output: &str, name: &mut dyn FnMut(Value, &str)) {
    let inputs = op.operand_group(ir, 0).len();
    for (position, &argument) in op.region(ir, 0).arguments(ir).iter().enumerate() {
        name(argument, if position < inputs { "in" } else { output });
    }
}

fn name_values(ir: &Ir, op: Op, result: &str, name: &mut dyn FnMut(Value, &str)) {
    if let Some(&first) = op.results(ir).first() {
        name(first, result);
    }
    name_arguments(ir, op, "init", name);
}

/// The attribute for an iterator that the custom form spells as a string.
fn iterator_attr(written: Attr) -> Attr {
    static ATTRS: Lazy<[(&str, Attr); 2]> = Lazy::new(|| {
        [IteratorType::Parallel, IteratorType::Reduction].map(|it| (it.keyword(), IteratorType::make(it)))
    });
    ATTRS.iter().find(|(word, _)| written.as_str() == Some(word)).map_or(written, |&(_, attr)| attr)
}

fn parse_generic(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let loc = p.loc();
    let traits = p.attr()?.as_dict().ok_or_else(|| Diagnostic::error(loc, "expected a dictionary of attributes"))?;
    let iterators = traits.get("iterator_types").and_then(|attr| attr.as_array());
    let iterators = iterators.ok_or_else(|| Diagnostic::error(loc, "expected \"iterator_types\" array attribute"))?;
    let iterators: SmallVec<[Attr; 8]> = iterators.iter().copied().map(iterator_attr).collect();
    state.add_attrs(traits);
    state.set_attr("iterator_types", Attr::array(&iterators));
    syntax::parse_operands(p, state)?;
    if p.eat("attrs") {
        p.expect("=")?;
        p.attr_dict(state)?;
    }
    state.regions.push(p.region(&[])?);
    state.results = p.arrow_types()?.into();
    Ok(())
}

fn print_generic(p: &mut OpPrinter, op: Op) {
    let (ir, kind) = (p.ir(), op.kind(p.ir()));
    let entries = op.attrs(ir).entries();
    let is_trait = |name: &str| name != "operandSegmentSizes" && kind.is_inherent(name);
    p.text(" {");
    p.separated(entries.iter().filter(|(name, _)| is_trait(name.as_str())), |p, &(name, value)| {
        p.text(name.as_str());
        p.text(" = ");
        if name.as_str() != "iterator_types" {
            return p.attr(value);
        }
        p.text("[");
        p.separated(Structured::known(ir, op).iterators(ir), |p, iterator| p.string(iterator.keyword()));
        p.text("]");
    });
    p.text("}");
    syntax::print_operands(p, op);
    if entries.iter().any(|(name, _)| !kind.is_inherent(name.as_str())) {
        p.text(" attrs = ");
        p.attr_dict(op, &["doc", "indexing_maps", "iterator_types", "library_call"]);
    }
    p.text(" ");
    p.region(Generic(op).region(ir), RegionStyle::FULL);
    p.arrow_types(op.results(ir));
}

/// The operands of the one op in a short-form payload: a map's inputs, or a reduction's output and then the rest.
fn short_form_operands(arguments: &[Value], reduces: bool) -> SmallVec<[Value; 4]> {
    let Some((last, rest)) = arguments.split_last() else { return SmallVec::new() };
    reduces.then_some(last).into_iter().chain(rest).copied().collect()
}

/// Reads a map or, with a `list` of dimensions, a reduction.
fn parse_with_payload(p: &mut OpParser, state: &mut OpState, list: Option<&str>) -> Result<()> {
    let mut short = None;
    if p.eat("{") {
        let (loc, name) = (p.loc(), p.keyword()?);
        let kind =
            registry::find(name).ok_or_else(|| Diagnostic::error(loc, format!("custom op '{name}' is unknown")))?;
        p.attr_dict(short.insert(OpState::new(kind, loc)))?;
        p.expect("}")?;
    }
    syntax::parse_with_implied_results(p, state, list)?;
    let Some(mut payload) = short else {
        let arguments = p.delimited("(", ")", |p| p.typed_argument(true))?;
        state.regions.push(p.region(&arguments)?);
        return Ok(());
    };
    let ir = &mut p.ir;
    let types: Vec<Type> = state.operands.iter().map(|operand| element(operand.ty(ir))).collect();
    let region = ir.new_region();
    let block = ir.add_block(region, &types);
    payload.operands.extend(short_form_operands(block.arguments(ir), list.is_some()));
    payload.results.extend(types.last().copied());
    let b = &mut Builder::new(ir, InsertPoint::End(block), payload.loc);
    let results = b.insert(payload).results(b).to_vec();
    crate::yield_values(b, &results);
    state.regions.push(region);
    Ok(())
}

/// The one op of a payload that the short form can spell.
fn short_form(ir: &Ir, body: Block, reduces: bool) -> Option<Op> {
    let (only, end) = (body.first(ir)?, body.terminator(ir));
    let is_alone = only.next(ir) == Some(end) && only.regions(ir).is_empty() && only.kind(ir).is_registered();
    let is_yielded = only.results(ir).len() == 1 && only.results(ir) == end.operands(ir);
    let operands = short_form_operands(body.arguments(ir), reduces);
    (is_alone && is_yielded && !operands.is_empty() && only.operands(ir) == &operands[..]).then_some(only)
}

fn print_with_payload(p: &mut OpPrinter, op: Op, list: Option<&str>) {
    let ir = p.ir();
    let body = op.entry(ir, 0);
    let short = short_form(ir, body, list.is_some());
    if let Some(only) = short {
        p.text(" { ");
        p.text(only.name(ir));
        let is_default_flags =
            |name: &str, value| name == "fastmath" && only.kind(ir).default_attr(name) == Some(value);
        let entries = only.attrs(ir).entries().iter().copied();
        let mut shown = entries.filter(|&(name, value)| !is_default_flags(name.as_str(), value)).peekable();
        if shown.peek().is_some() {
            p.text(" ");
            p.entries(shown);
        }
        p.text(" }");
    }
    syntax::print_with_implied_results(p, op, list);
    if short.is_none() {
        p.indented(|p| {
            p.newline();
            p.text("(");
            p.separated(body.arguments(ir), |p, &argument| p.typed_argument(argument, Dict::empty()));
            p.text(") ");
            p.region(op.region(ir, 0), RegionStyle::BODY);
        });
    }
}

/// Up to LLVM 21, the payload of a map had no argument for the output.
fn add_destination_argument(ir: &mut Ir, op: Op) -> Result<()> {
    let body = op.regions(ir).first().and_then(|region| region.entry(ir));
    if let (Some(body), Some((output, inputs))) = (body, op.operands(ir).split_last())
        && body.arguments(ir).len() == inputs.len()
    {
        ir.add_argument(body, element(output.ty(ir)), op.loc(ir));
    }
    Ok(())
}

fn have_one_shape(ir: &Ir, values: &[Value]) -> bool {
    values.iter().all(|value| value.ty(ir).dims() == values[0].ty(ir).dims())
}

fn verify_map(ir: &Ir, op: Op) -> Result<()> {
    ensure!(ir, op, have_one_shape(ir, op.operands(ir)), "expected shape of input to match shape of output");
    verify::structured(ir, op)
}

fn verify_reduce(ir: &Ir, op: Op) -> Result<()> {
    ensure!(ir, op, !op.operands(ir).is_empty(), "expected at least one input");
    ensure!(ir, op, have_one_shape(ir, Reduce(op).inputs(ir)), "expects all inputs to have the same shapes");
    ensure!(ir, op, have_one_shape(ir, Reduce(op).outputs(ir)), "expects all outputs to have the same shapes");
    verify::structured(ir, op)
}

fn parse_yield(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let operands = p.operands()?;
    p.attr_dict(state)?;
    if !operands.is_empty() {
        p.expect(":")?;
        let types = p.types()?;
        state.group(&p.resolve_each(&operands, &types)?);
    }
    Ok(())
}

fn print_yield(p: &mut OpPrinter, op: Op) {
    let values = op.operands(p.ir());
    if values.is_empty() {
        return p.attr_dict(op, &[]);
    }
    p.text(" ");
    p.values(values);
    p.attr_dict(op, &[]);
    p.text(" : ");
    p.types_of(values);
}

fn enclosing(ir: &Ir, op: Op) -> Result<Structured> {
    let parent = op.parent(ir).and_then(|parent| Structured::of(ir, parent));
    parent.ok_or_else(|| op.error(ir, "expected parent op with LinalgOp interface"))
}

fn verify_index(ir: &Ir, op: Op) -> Result<()> {
    let (dim, loops) = (Index(op).dim(ir), enclosing(ir, op)?.iterators(ir).len());
    ensure!(
        ir,
        op,
        (0..loops as i64).contains(&dim),
        "expected dim ({dim}) to be lower than the number of loops ({loops}) of the enclosing LinalgOp"
    );
    Ok(())
}
