//! Loops and conditions.

use tenbuf_dialect_memref::AtomicKind;
use tenbuf_ir::decl::*;
use tenbuf_ir::{AffineExpr, AffineMap};

use super::arity;
use super::syntax::{self, Inline};
use crate::scope::verify_operands;

op! {
    /// A loop from the greatest result of one map up to the least of another.
    pub struct For = "affine.for" {
        operands: { lower_bound_operands: [Index], upper_bound_operands: [Index], inits: [Any] },
        results: { results: [Any] },
        attrs: { lowerBoundMap: AffineMapAttr, upperBoundMap: AffineMapAttr, step: IndexAttr },
        regions: { region: One },
        traits: [RecursiveEffects, AllocationScope, ImplicitTerminator("affine.yield")],
        parse: parse_for,
        print: print_for,
        verify: verify_for,
    }

    /// Runs one of its regions, by whether the operands are in the set `condition`.
    pub struct If = "affine.if" {
        operands: { operands: [Index] },
        results: { results: [Any] },
        attrs: { condition: IntegerSetAttr },
        regions: { then_region: One, else_region: One },
        traits: [RecursiveEffects, ImplicitTerminator("affine.yield")],
        parse: parse_if,
        print: print_if,
        verify: verify_if,
    }

    /// A nest of loops whose iterations may run in any order. The `Groups` attributes say how many results of the
    /// bounds' maps belong to each loop.
    pub struct Parallel = "affine.parallel" {
        operands: { map_operands: [Index] },
        results: { results: [Any] },
        attrs: {
            reductions: ArrayAttr,
            lowerBoundsMap: AffineMapAttr,
            lowerBoundsGroups: ElementsAttr,
            upperBoundsMap: AffineMapAttr,
            upperBoundsGroups: ElementsAttr,
            steps: I64ArrayAttr,
        },
        regions: { region: One },
        traits: [RecursiveEffects, AllocationScope, ImplicitTerminator("affine.yield")],
        parse: parse_parallel,
        print: print_parallel,
        verify: verify_parallel,
    }

    /// Ends a region, with the values for its parent.
    pub struct Yield = "affine.yield" {
        operands: { values: [Any] },
        traits: [Pure, ReturnLike, Parent(&["affine.for", "affine.if", "affine.parallel"])],
        format: "attr-dict ($values^ `:` type($values))?",
        verify: verify_yield,
    }
}

fn parse_body(p: &mut OpParser, state: &mut OpState, arguments: &[Argument]) -> Result<()> {
    let region = p.region(arguments)?;
    p.ensure_terminator(state.kind, region, state.loc);
    state.regions.push(region);
    Ok(())
}

fn print_body(p: &mut OpPrinter, op: Op, region: Region) {
    p.text(" ");
    p.region(region, RegionStyle::BODY.terminators(!op.results(p.ir()).is_empty()));
}

/// Writes ` -> (t)`.
fn print_result_list(p: &mut OpPrinter, op: Op) {
    p.text(" -> (");
    p.types_of(op.results(p.ir()));
    p.text(")");
}

/// Checks that the first region has a block, with arguments of these types.
fn verify_body(ir: &Ir, op: Op, arguments: impl Iterator<Item = Type>) -> Result<()> {
    let body = op.region(ir, 0).entry(ir);
    let body = body.ok_or_else(|| op.error(ir, "region #0 failed to verify constraint: region with 1 blocks"))?;
    let fits = body.argument_types(ir).eq(arguments);
    ensure!(ir, op, fits, "expected body to have an index argument for each loop, and then any loop-carried values");
    Ok(())
}

fn verify_yield(ir: &Ir, op: Op) -> Result<()> {
    let results = op.parent(ir).map_or(&[][..], |parent| parent.results(ir));
    ensure!(
        ir,
        op,
        results.len() == op.operands(ir).len(),
        "parent of yield must have same number of results as the yield operands"
    );
    ensure!(
        ir,
        op,
        op.operand_types(ir).eq(results.iter().map(|it| it.ty(ir))),
        "types mismatch between yield op and its parent"
    );
    Ok(())
}

/// Reads a number, a value or an applied map. One with several results needs `prefix`.
fn parse_bound(p: &mut OpParser, state: &mut OpState, prefix: &str, name: &str) -> Result<()> {
    let has_prefix = p.eat(prefix);
    let (map, operands) = if p.at_operand() {
        let operand = p.operand()?;
        (AffineMap::new(0, 1, &[AffineExpr::symbol(0)]), vec![p.resolve(operand, Type::index())?])
    } else if p.at_integer() {
        (AffineMap::new(0, 0, &[p.integer()?.into()]), Vec::new())
    } else {
        syntax::parse_applied(p)?
    };
    if map.results().len() > 1 && !has_prefix {
        return Err(p.error(format!("loop bound affine map with multiple results requires '{prefix}' prefix")));
    }
    state.set_attr(name, Attr::affine_map(map));
    state.group(&operands);
    Ok(())
}

fn print_bound(p: &mut OpPrinter, prefix: &str, map: AffineMap, operands: &[Value]) {
    match (map.results(), operands) {
        ([only], []) if only.as_constant().is_some() => p.affine_expr(*only),
        ([only], &[value]) if only.as_symbol().is_some() => p.value(value),
        (results, _) => {
            p.text(if results.len() > 1 { prefix } else { "" });
            syntax::print_applied(p, map, operands);
        }
    }
}

fn parse_for(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let mut arguments = vec![Argument::new(p.value_name()?, Type::index())];
    p.expect("=")?;
    parse_bound(p, state, "max", "lowerBoundMap")?;
    p.expect("to")?;
    parse_bound(p, state, "min", "upperBoundMap")?;
    state.set_attr("step", Attr::index(if p.eat("step") { p.integer()? } else { 1 }));
    let (names, inits) = if p.eat("iter_args") { p.assignments()? } else { Default::default() };
    let types = p.arrow_types()?;
    state.group(&p.resolve_each(&inits, &types)?);
    arguments.extend(names.into_iter().zip(&types).map(|(name, &ty)| Argument::new(name, ty)));
    state.results = types.into();
    parse_body(p, state, &arguments)?;
    p.attr_dict(state)
}

fn print_for(p: &mut OpPrinter, op: Op) {
    let (ir, view) = (p.ir(), For(op));
    let arguments = view.region(ir).arguments(ir);
    p.text(" ");
    p.value(arguments[0]);
    p.text(" = ");
    print_bound(p, "max ", view.lowerBoundMap(ir), view.lower_bound_operands(ir));
    p.text(" to ");
    print_bound(p, "min ", view.upperBoundMap(ir), view.upper_bound_operands(ir));
    if view.step(ir) != 1 {
        p.text(" step ");
        p.int(view.step(ir));
    }
    if !view.inits(ir).is_empty() {
        p.text(" iter_args");
        p.assignments(&arguments[1..], view.inits(ir));
        print_result_list(p, op);
    }
    print_body(p, op, view.region(ir));
    p.attr_dict(op, &["lowerBoundMap", "upperBoundMap", "step"]);
}

fn verify_for(ir: &Ir, op: Op) -> Result<()> {
    let view = For(op);
    for (which, map, operands) in [
        ("lower", view.lowerBoundMap(ir), view.lower_bound_operands(ir)),
        ("upper", view.upperBoundMap(ir), view.upper_bound_operands(ir)),
    ] {
        ensure!(ir, op, !map.results().is_empty(), "expected {which} bound map to have at least one result");
        ensure!(ir, op, operands.len() == arity(map), "expected {} operands for the {which} bound", arity(map));
        verify_operands(ir, op, operands, map.dims())?;
    }
    ensure!(ir, op, view.step(ir) > 0, "expected step to be a positive integer, got {}", view.step(ir));
    let carried = view.inits(ir).iter().map(|init| init.ty(ir));
    ensure!(ir, op, carried.eq(op.result_types(ir)), "mismatch between the loop-carried values and results");
    verify_body(ir, op, [Type::index()].into_iter().chain(op.result_types(ir)))
}

fn parse_if(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let (loc, condition) = (p.loc(), p.attr()?);
    let set = condition.as_integer_set().ok_or_else(|| Diagnostic::error(loc, "expected an integer set"))?;
    state.set_attr("condition", condition);
    state.group(&syntax::parse_arguments(p, set.dims(), set.symbols())?);
    state.results = p.arrow_types()?.into();
    parse_body(p, state, &[])?;
    if p.eat("else") {
        parse_body(p, state, &[])?;
    }
    p.attr_dict(state)
}

fn print_if(p: &mut OpPrinter, op: Op) {
    let (ir, view) = (p.ir(), If(op));
    p.text(" ");
    p.attr(Attr::integer_set(view.condition(ir)));
    syntax::print_arguments(p, view.condition(ir).dims(), op.operands(ir));
    p.arrow_types(op.results(ir));
    print_body(p, op, view.then_region(ir));
    if !view.else_region(ir).is_empty(ir) {
        p.text(" else");
        print_body(p, op, view.else_region(ir));
    }
    p.attr_dict(op, &["condition"]);
}

fn verify_if(ir: &Ir, op: Op) -> Result<()> {
    let (set, otherwise) = (If(op).condition(ir), If(op).else_region(ir));
    let fits = op.operands(ir).len() == set.dims() + set.symbols();
    ensure!(ir, op, fits, "operand count and condition integer set dimension and symbol count must match");
    verify_operands(ir, op, op.operands(ir), set.dims())?;
    ensure!(
        ir,
        op,
        op.regions(ir).iter().all(|region| region.arguments(ir).is_empty()),
        "regions should have no arguments"
    );
    ensure!(ir, op, op.results(ir).is_empty() || !otherwise.is_empty(ir), "must have an else block if defining values");
    verify_body(ir, op, std::iter::empty())
}

/// One side of the bounds of `affine.parallel`: what joins several expressions, and the attributes that hold them.
struct Side {
    join: &'static str,
    map: &'static str,
    groups: &'static str,
}

const LOWER: Side = Side { join: "max", map: "lowerBoundsMap", groups: "lowerBoundsGroups" };
const UPPER: Side = Side { join: "min", map: "upperBoundsMap", groups: "upperBoundsGroups" };

impl Side {
    fn parse(&self, p: &mut OpParser, state: &mut OpState) -> Result<()> {
        let mut inline = Inline::default();
        let sizes = p.list("(", ")", |p| {
            let size = if p.eat(self.join) { inline.list(p, "(", ")")? } else { inline.result(p).map(|()| 1)? };
            Ok(Attr::int(size as i64, Type::i32()))
        })?;
        let (map, operands) = inline.finish(p)?;
        state.operands.extend(operands);
        state.set_attr(self.map, map);
        state.set_attr(self.groups, Attr::dense(Type::tensor(&[sizes.len() as i64], Type::i32()), &sizes));
        Ok(())
    }

    /// The expressions for each of `loops` loops, if the groups divide the map's results among just so many.
    fn split(&self, ir: &Ir, op: Op, loops: usize) -> Option<Vec<&'static [AffineExpr]>> {
        let sizes = op.attr(ir, self.groups)?.as_dense().filter(|sizes| sizes.ty().dims() == [loops as i64])?;
        let mut rest = op.attr(ir, self.map)?.as_affine_map()?.results();
        let take = |index| rest.split_off(..usize::try_from(sizes.get(index).as_int()?).ok().filter(|&size| size > 0)?);
        (0..loops).map(take).collect::<Option<_>>().filter(|_| rest.is_empty())
    }

    fn print(&self, p: &mut OpPrinter, op: Op, map: AffineMap, operands: &[Value]) {
        let loops = op.region(p.ir(), 0).arguments(p.ir()).len();
        p.text("(");
        p.separated(self.split(p.ir(), op, loops).unwrap_or_default(), |p, group| {
            let [join, open, close] = if group.len() > 1 { [self.join, "(", ")"] } else { [""; 3] };
            p.text(join);
            p.text(open);
            syntax::print_inline(p, map, group, operands);
            p.text(close);
        });
        p.text(")");
    }
}

fn parse_parallel(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let arguments = p.delimited("(", ")", |p| Ok(Argument::new(p.value_name()?, Type::index())))?;
    p.expect("=")?;
    LOWER.parse(p, state)?;
    p.expect("to")?;
    UPPER.parse(p, state)?;
    let steps = if p.eat("step") { p.list("(", ")", |p| p.integer())? } else { vec![1; arguments.len()] };
    state.set_attr("steps", I64ArrayAttr::make(&steps));
    let reductions = if p.eat("reduce") { p.list("(", ")", |p| AtomicKind::KEYWORDS.parse(p))? } else { Vec::new() };
    state.set_attr("reductions", I64ArrayAttr::make(&reductions));
    state.results = p.arrow_types()?.into();
    parse_body(p, state, &arguments)?;
    p.attr_dict(state)
}

fn print_parallel(p: &mut OpPrinter, op: Op) {
    let (ir, view) = (p.ir(), Parallel(op));
    let (lower, upper) = op.operands(ir).split_at(arity(view.lowerBoundsMap(ir)));
    p.text(" (");
    p.values(view.region(ir).arguments(ir));
    p.text(") = ");
    LOWER.print(p, op, view.lowerBoundsMap(ir), lower);
    p.text(" to ");
    UPPER.print(p, op, view.upperBoundsMap(ir), upper);
    let steps = view.steps(ir);
    if steps.iter().any(|&step| step != 1) {
        p.text(" step (");
        p.separated(steps, |p, step| p.int(step));
        p.text(")");
    }
    if !op.results(ir).is_empty() {
        p.text(" reduce (");
        p.separated(view.reductions(ir).iter().filter_map(|&it| AtomicKind::get(it)), |p, it| p.string(it.keyword()));
        p.text(")");
        print_result_list(p, op);
    }
    print_body(p, op, view.region(ir));
    p.attr_dict(op, &["reductions", "steps", LOWER.map, LOWER.groups, UPPER.map, UPPER.groups]);
}

fn verify_parallel(ir: &Ir, op: Op) -> Result<()> {
    let view = Parallel(op);
    let (steps, reductions) = (view.steps(ir), view.reductions(ir));
    verify_body(ir, op, steps.iter().map(|_| Type::index()))?;
    ensure!(ir, op, steps.iter().all(|&step| step > 0), "expected steps to be positive");
    for side in [LOWER, UPPER] {
        let fits = side.split(ir, op, steps.len()).is_some();
        ensure!(ir, op, fits, "expected '{}' to divide the results of '{}' among the loops", side.groups, side.map);
    }
    let operands = arity(view.lowerBoundsMap(ir)) + arity(view.upperBoundsMap(ir));
    ensure!(ir, op, op.operands(ir).len() == operands, "expected {operands} operands for the bounds");
    ensure!(ir, op, reductions.len() == op.results(ir).len(), "a reduction must be specified for each output");
    for (&attr, ty) in reductions.iter().zip(op.result_types(ir)) {
        let fits = match AtomicKind::get(attr).ok_or_else(|| op.error(ir, "invalid reduction attribute"))? {
            AtomicKind::Assign => true,
            reduction if reduction.keyword().ends_with('f') => ty.is_float(),
            _ => ty.is_integer(),
        };
        ensure!(ir, op, fits, "result type cannot match reduction attribute");
    }
    Ok(())
}
