//! Loops whose trips may run at the same time.

use tenbuf_ir::Mixed;
use tenbuf_ir::decl::*;
use tenbuf_ir::smallvec::SmallVec;

use super::{arguments, parse_body, print_body, print_results, required_block};

op! {
    /// Runs its body for each point of a grid. The runs insert slices into tensors that they share.
    pub struct Forall = "scf.forall" {
        operands: { dynamicLowerBound: [Index], dynamicUpperBound: [Index], dynamicStep: [Index], outputs: [RankedTensor] },
        results: { results: [Any] },
        attrs: { staticLowerBound: DenseI64ArrayAttr, staticUpperBound: DenseI64ArrayAttr, staticStep: DenseI64ArrayAttr },
        optional: { mapping: ArrayAttr },
        regions: { region: One },
        traits: [RecursiveEffects, AllocationScope, DestinationStyle("outputs"), ImplicitTerminator("scf.forall.in_parallel")],
        parse: parse_forall,
        print: print_forall,
        verify: verify_forall,
    }

    /// Ends the body of an `scf.forall`, and holds its insertions.
    pub struct InParallel = "scf.forall.in_parallel" {
        regions: { region: One },
        traits: [Pure, Terminator, NoTerminator, SingleBlock, GraphRegion, Parent(&["scf.forall"])],
        format: "$region attr-dict",
        verify: verify_in_parallel,
    }

    /// Runs its body for each point of a grid, and combines what the runs give.
    pub struct Parallel = "scf.parallel" {
        operands: { lower: [Index], upper: [Index], step: [Index], inits: [Any] },
        results: { outputs: [Any] },
        regions: { region: One },
        traits: [RecursiveEffects, AllocationScope, ImplicitTerminator("scf.reduce")],
        parse: parse_parallel,
        print: print_parallel,
        verify: verify_parallel,
    }

    /// Ends the body of an `scf.parallel`. Each region combines one value with those of the other runs.
    pub struct Reduce = "scf.reduce" {
        operands: { values: [Any] },
        regions: { reductions: Many },
        traits: [RecursiveEffects, Terminator, Parent(&["scf.parallel"])],
        format: "(`(` $values^ `:` type($values) `)`)? $reductions attr-dict",
        verify: verify_reduce,
    }

    /// The combination of two values in an `scf.reduce`.
    pub struct ReduceReturn = "scf.reduce.return" {
        operands: { value: Any },
        traits: [Pure, Terminator, Parent(&["scf.reduce"])],
        format: "$value attr-dict `:` type($value)",
    }
}

const STATIC_BOUNDS: [&str; 3] = ["staticLowerBound", "staticUpperBound", "staticStep"];

impl Forall {
    /// The number of dimensions of the grid.
    pub fn rank(self, ir: &Ir) -> usize {
        self.staticLowerBound(ir).len()
    }

    /// The lower bounds, the upper bounds and the steps.
    pub fn bounds(self, ir: &Ir) -> [SmallVec<[Mixed; 4]>; 3] {
        self.lists(ir).map(|(statics, values)| Mixed::list(statics, values))
    }

    /// The block arguments that stand for the shared tensors.
    pub fn shared(self, ir: &Ir) -> &[Value] {
        &self.region(ir).arguments(ir)[self.rank(ir)..]
    }

    fn lists(self, ir: &Ir) -> [(&'static [i64], &[Value]); 3] {
        [
            (self.staticLowerBound(ir), self.dynamicLowerBound(ir)),
            (self.staticUpperBound(ir), self.dynamicUpperBound(ir)),
            (self.staticStep(ir), self.dynamicStep(ir)),
        ]
    }
}

fn parse_counters(p: &mut OpParser) -> Result<Vec<Argument>> {
    p.delimited("(", ")", |p| Ok(Argument::new(p.value_name()?, Type::index())))
}

fn parse_forall(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let mut all = parse_counters(p)?;
    let is_normalized = p.eat("in");
    for ((token, name), implied) in ["=", "to", "step"].into_iter().zip(STATIC_BOUNDS).zip([Some(0), None, Some(1)]) {
        let (operands, statics) = match implied {
            Some(number) if is_normalized => (Vec::new(), vec![number; all.len()]),
            _ if is_normalized => p.index_list("(", ")")?,
            _ => p.expect(token).and_then(|()| p.index_list("(", ")"))?,
        };
        state.group(&p.resolve_all(&operands, Type::index())?);
        state.set_attr(name, Attr::i64_array(&statics));
    }
    let (mut names, mut outputs, mut types) = Default::default();
    if p.eat("shared_outs") {
        (names, outputs) = p.assignments()?;
        types = p.arrow_types()?;
    }
    state.group(&p.resolve_each(&outputs, &types)?);
    all.extend(arguments(&names, &types));
    parse_body(p, state, &all)?;
    state.results = types.into();
    p.attr_dict(state)
}

fn print_forall(p: &mut OpPrinter, op: Op) {
    let (ir, view) = (p.ir(), Forall(op));
    p.text(" (");
    p.values(&view.region(ir).arguments(ir)[..view.rank(ir)]);
    let (lists, [lower, _, step]) = (view.lists(ir), view.bounds(ir));
    let all_are = |bounds: &[Mixed], number| bounds.iter().all(|bound| bound.constant(ir) == Some(number));
    if all_are(&lower, 0) && all_are(&step, 1) {
        p.index_list(") in (", lists[1].1, lists[1].0, ")");
    } else {
        for (open, (statics, values)) in [") = (", " to (", " step ("].into_iter().zip(lists) {
            p.index_list(open, values, statics, ")");
        }
    }
    if !view.outputs(ir).is_empty() {
        p.text(" shared_outs");
        p.assignments(view.shared(ir), view.outputs(ir));
    }
    print_results(p, op);
    print_body(p, op, 0);
    p.attr_dict(op, &STATIC_BOUNDS);
}

fn verify_forall(ir: &Ir, op: Op) -> Result<()> {
    let (view, body) = (Forall(op), required_block(ir, op, 0)?);
    let (rank, outputs) = (view.rank(ir), view.outputs(ir));
    for (what, (statics, values)) in ["lower bound", "upper bound", "step"].into_iter().zip(view.lists(ir)) {
        ensure!(ir, op, statics.len() == rank, "expected {rank} {what} values, got {}", statics.len());
        let dynamic = statics.iter().filter(|&&number| number == DYNAMIC).count();
        ensure!(ir, op, dynamic == values.len(), "expected {dynamic} dynamic {what} values");
    }
    let shared = || outputs.iter().map(|output| output.ty(ir));
    ensure!(
        ir,
        op,
        op.result_types(ir).eq(shared()),
        "must have one result of the type of each of its {} outputs",
        outputs.len()
    );
    let fits = body.argument_types(ir).eq(std::iter::repeat_n(Type::index(), rank).chain(shared()));
    ensure!(ir, op, fits, "region expects {rank} index arguments, then one of the type of each output");
    let mapped = view.mapping(ir).map_or(0, |all| {
        all.iter().filter(|it| it.as_dialect().is_none_or(|it| it.name.as_str() != "gpu.mask")).count()
    });
    ensure!(ir, op, mapped == 0 || mapped >= rank, "mapping attribute size must match op rank");
    Ok(())
}

fn verify_in_parallel(ir: &Ir, op: Op) -> Result<()> {
    let body = op.block(ir).expect("the parent is verified");
    for inner in required_block(ir, op, 0)?.ops(ir).filter(|inner| inner.name(ir) == "tensor.parallel_insert_slice") {
        let destination = inner.operand(ir, 1);
        let is_shared = destination.is_argument(ir) && destination.block(ir) == Some(body);
        ensure!(ir, inner, is_shared, "may only insert into an output block argument");
    }
    Ok(())
}

fn parse_parallel(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let counters = parse_counters(p)?;
    for token in ["=", "to", "step"] {
        p.expect(token)?;
        let bounds = p.operands_in("(", ")")?;
        state.group(&p.resolve_all(&bounds, Type::index())?);
    }
    let inits = if p.eat("init") { p.operands_in("(", ")")? } else { Vec::new() };
    state.results = p.arrow_types()?.into();
    let inits = p.resolve_each(&inits, &state.results)?;
    state.group(&inits);
    parse_body(p, state, &counters)?;
    p.attr_dict(state)
}

fn print_parallel(p: &mut OpPrinter, op: Op) {
    let (ir, view) = (p.ir(), Parallel(op));
    let lists = [view.region(ir).arguments(ir), view.lower(ir), view.upper(ir), view.step(ir), view.inits(ir)];
    for (open, values) in
        [" (", " = (", " to (", " step (", " init ("].into_iter().zip(lists).filter(|(_, values)| !values.is_empty())
    {
        p.text(open);
        p.values(values);
        p.text(")");
    }
    p.arrow_types(op.results(ir));
    p.text(" ");
    p.region(view.region(ir), RegionStyle::BODY);
    p.attr_dict(op, &[]);
}

fn verify_parallel(ir: &Ir, op: Op) -> Result<()> {
    let (view, body) = (Parallel(op), required_block(ir, op, 0)?);
    let rank = view.step(ir).len();
    let is_grid = rank > 0 && view.lower(ir).len() == rank && view.upper(ir).len() == rank;
    ensure!(
        ir,
        op,
        is_grid,
        "needs at least one tuple element for lowerBound, upperBound and step, and as many of each"
    );
    ensure!(
        ir,
        op,
        view.step(ir).iter().all(|step| step.constant_int(ir).is_none_or(|it| it > 0)),
        "constant step operand must be positive"
    );
    let counts = body.argument_types(ir).eq(std::iter::repeat_n(Type::index(), rank));
    ensure!(ir, op, counts, "expects one induction variable of index type for each of its {rank} steps");
    let agree = op.result_types(ir).eq(view.inits(ir).iter().map(|init| init.ty(ir)))
        && op.result_types(ir).eq(body.terminator(ir).operand_types(ir));
    ensure!(ir, op, agree, "expects its results, initial values and reductions to agree in number and type");
    Ok(())
}

fn verify_reduce(ir: &Ir, op: Op) -> Result<()> {
    ensure!(
        ir,
        op,
        op.regions(ir).len() == op.operands(ir).len(),
        "expects number of reduction regions to be the same as number of reduction operands"
    );
    for (index, ty) in op.operand_types(ir).enumerate() {
        let block = required_block(ir, op, index)?;
        ensure!(
            ir,
            op,
            block.argument_types(ir).eq([ty, ty]),
            "expected two block arguments with type '{ty}' in the {index}-th reduction region"
        );
        let end = block.terminator(ir);
        ensure!(
            ir,
            op,
            end.is::<ReduceReturn>(ir),
            "reduction bodies must be terminated with an 'scf.reduce.return' op"
        );
        ensure!(ir, end, end.operand_types(ir).eq([ty]), "must have type '{ty}' (the type of the reduction inputs)");
    }
    Ok(())
}
