//! Ops that run one region once.

use tenbuf_ir::decl::*;

use super::{parse_body, print_body, print_results, required_block, verify_edges};

op! {
    /// Runs one of two regions. Without results, the second may be empty.
    pub struct If = "scf.if" {
        operands: { condition: I1 },
        results: { outputs: [Any] },
        regions: { then_region: One, else_region: One },
        traits: [RecursiveEffects, ImplicitTerminator("scf.yield")],
        parse: parse_if,
        print: print_if,
        verify: verify_if,
    }

    /// Runs the region of the case that equals `arg`, or else the default.
    pub struct IndexSwitch = "scf.index_switch" {
        operands: { arg: Index },
        results: { outputs: [Any] },
        attrs: { cases: DenseI64ArrayAttr },
        regions: { default_region: One, case_regions: Many },
        traits: [RecursiveEffects, ImplicitTerminator("scf.yield")],
        format: r"$arg attr-dict (`->` type($outputs)^)? custom<Cases>($cases, $case_regions) `\n` `` `default` $default_region",
        directives: [Directive::new("Cases", parse_cases, print_cases)],
        verify: verify_switch,
    }

    /// Runs a region that may have several blocks.
    pub struct ExecuteRegion = "scf.execute_region" {
        results: { outputs: [Any] },
        optional: { no_inline: UnitAttr },
        regions: { region: One },
        traits: [RecursiveEffects],
        parse: parse_execute,
        print: print_execute,
        verify: verify_execute,
    }
}

fn parse_if(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let condition = p.operand()?;
    state.operands.push(p.resolve(condition, Type::i1())?);
    state.results = p.arrow_types()?.into();
    parse_body(p, state, &[])?;
    if p.eat("else") {
        parse_body(p, state, &[])?;
    }
    p.attr_dict(state)
}

fn print_if(p: &mut OpPrinter, op: Op) {
    p.text(" ");
    p.value(op.operand(p.ir(), 0));
    print_results(p, op);
    print_body(p, op, 0);
    if !op.region(p.ir(), 1).is_empty(p.ir()) {
        p.text(" else");
        print_body(p, op, 1);
    }
    p.attr_dict(op, &[]);
}

fn verify_if(ir: &Ir, op: Op) -> Result<()> {
    required_block(ir, op, 0)?;
    ensure!(
        ir,
        op,
        op.results(ir).is_empty() || !op.region(ir, 1).is_empty(ir),
        "must have an else block if defining values"
    );
    verify_choice(ir, op)
}

fn verify_choice(ir: &Ir, op: Op) -> Result<()> {
    ensure!(
        ir,
        op,
        op.regions(ir).iter().all(|region| region.arguments(ir).is_empty()),
        "region should have no arguments"
    );
    verify_edges(ir, op)
}

fn parse_cases(p: &mut OpParser, slots: &mut Slots) -> Result<()> {
    let mut cases = Vec::new();
    while p.eat("case") {
        cases.push(p.integer()?);
        slots.add_region(1, p.region(&[])?);
    }
    slots.set_attr(0, Attr::i64_array(&cases));
    Ok(())
}

fn print_cases(p: &mut OpPrinter, arguments: &Arguments) {
    for (&case, &region) in IndexSwitch(arguments.op()).cases(p.ir()).iter().zip(arguments.regions(1)) {
        p.newline();
        p.text("case ");
        p.int(case);
        p.text(" ");
        p.region(region, RegionStyle::BODY);
    }
}

fn verify_switch(ir: &Ir, op: Op) -> Result<()> {
    let (mut cases, regions) = (IndexSwitch(op).cases(ir).to_vec(), op.regions(ir).len() - 1);
    ensure!(ir, op, cases.len() == regions, "has {regions} case regions but {} case values", cases.len());
    cases.sort_unstable();
    let repeated = cases.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0]);
    ensure!(ir, op, repeated.is_none(), "has duplicate case value: {}", repeated.unwrap_or(0));
    (0..=regions).try_for_each(|index| required_block(ir, op, index).map(drop))?;
    verify_choice(ir, op)
}

fn parse_execute(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    state.results = p.arrow_types()?.into();
    if p.eat("no_inline") {
        state.set_attr("no_inline", Attr::unit());
    }
    state.regions.push(p.region(&[])?);
    p.attr_dict(state)
}

fn print_execute(p: &mut OpPrinter, op: Op) {
    let ir = p.ir();
    p.arrow_types(op.results(ir));
    p.text(if ExecuteRegion(op).no_inline(ir).is_some() { " no_inline " } else { " " });
    p.region(op.region(ir, 0), RegionStyle::BODY);
    p.attr_dict(op, &["no_inline"]);
}

fn verify_execute(ir: &Ir, op: Op) -> Result<()> {
    ensure!(ir, op, !op.region(ir, 0).is_empty(ir), "region needs to have at least one block");
    verify_choice(ir, op)
}
