//! Sequential loops.

use tenbuf_ir::decl::*;

use super::{Yield, arguments, parse_body, print_body, print_results, required_block, verify_edges};

op! {
    /// Counts from `lower` up to `upper`, and carries values from each trip to the next.
    pub struct For = "scf.for" {
        operands: {
            lower: Is(|ty| ty.is_signless() || ty.is_index(), "signless integer or index"),
            upper: SameAs("lower"),
            step: SameAs("lower"),
            inits: [Any],
        },
        results: { outputs: [Any] },
        optional: { unsignedCmp: UnitAttr },
        regions: { region: One },
        traits: [RecursiveEffects, AllocationScope, ImplicitTerminator("scf.yield")],
        parse: parse_for,
        print: print_for,
        verify: verify_for,
    }

    /// Runs `before`, and while its condition holds, `after` and then `before` again.
    pub struct While = "scf.while" {
        operands: { inits: [Any] },
        results: { outputs: [Any] },
        regions: { before: One, after: One },
        traits: [RecursiveEffects, SingleBlock],
        parse: parse_while,
        print: print_while,
        verify: verify_while,
    }

    /// Passes `args` to the second region of an `scf.while` if the condition holds, and else to its results.
    pub struct Condition = "scf.condition" {
        operands: { condition: I1, args: [Any] },
        traits: [Pure, Terminator, Parent(&["scf.while"])],
        format: "`(` $condition `)` attr-dict ($args^ `:` type($args))?",
    }
}

impl For {
    /// The block that each trip runs.
    pub fn body(self, ir: &Ir) -> Block {
        self.0.entry(ir, 0)
    }

    /// The block argument that counts.
    pub fn induction_variable(self, ir: &Ir) -> Value {
        self.body(ir).argument(ir, 0)
    }

    /// The block arguments that hold the carried values.
    pub fn carried(self, ir: &Ir) -> &[Value] {
        &self.body(ir).arguments(ir)[1..]
    }
}

fn parse_for(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    if p.eat("unsigned") {
        state.set_attr("unsignedCmp", Attr::unit());
    }
    let counter = p.value_name()?;
    let mut bounds = Vec::new();
    for token in ["=", "to", "step"] {
        p.expect(token)?;
        bounds.push(p.operand()?);
    }
    let (mut names, mut inits, mut types) = Default::default();
    if p.eat("iter_args") {
        (names, inits) = p.assignments()?;
        p.expect("->")?;
        types = p.result_types()?;
    }
    if names.len() != types.len() {
        return Err(Diagnostic::error(
            state.loc,
            "custom op 'scf.for' mismatch in number of loop-carried values and defined values",
        ));
    }
    let ty = if p.eat(":") { p.ty()? } else { Type::index() };
    state.operands = p.resolve_all(&bounds, ty)?.into();
    state.operands.extend(p.resolve_each(&inits, &types)?);
    let all: Vec<Argument> = [Argument::new(counter, ty)].into_iter().chain(arguments(&names, &types)).collect();
    parse_body(p, state, &all)?;
    state.results = types.into();
    p.attr_dict(state)
}

fn print_for(p: &mut OpPrinter, op: Op) {
    let (ir, view) = (p.ir(), For(op));
    p.text(if view.unsignedCmp(ir).is_some() { " unsigned " } else { " " });
    p.value(view.induction_variable(ir));
    for (token, &bound) in [" = ", " to ", " step "].into_iter().zip(op.operands(ir)) {
        p.text(token);
        p.value(bound);
    }
    if !view.inits(ir).is_empty() {
        p.text(" iter_args");
        p.assignments(view.carried(ir), view.inits(ir));
    }
    print_results(p, op);
    if !view.lower(ir).ty(ir).is_index() {
        p.text("  : ");
        p.ty(view.lower(ir).ty(ir));
    }
    print_body(p, op, 0);
    p.attr_dict(op, &["unsignedCmp"]);
}

fn verify_for(ir: &Ir, op: Op) -> Result<()> {
    let counter = required_block(ir, op, 0)?.argument_types(ir).next();
    ensure!(
        ir,
        op,
        counter == Some(For(op).lower(ir).ty(ir)),
        "expected induction variable to be same type as bounds and step"
    );
    ensure!(
        ir,
        op,
        For(op).inits(ir).len() == op.results(ir).len(),
        "mismatch in number of loop-carried values and defined values"
    );
    verify_edges(ir, op)
}

fn parse_while(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let (names, inits) = if p.at("(") { p.assignments()? } else { Default::default() };
    p.expect(":")?;
    let (inputs, outputs) = p.function_type()?;
    state.operands = p.resolve_each(&inits, inputs)?.into();
    state.results = outputs.into();
    state.regions.push(p.region(&arguments(&names, inputs).collect::<Vec<_>>())?);
    p.expect("do")?;
    state.regions.push(p.region(&[])?);
    p.attr_dict_with_keyword(state)
}

fn print_while(p: &mut OpPrinter, op: Op) {
    let (ir, view) = (p.ir(), While(op));
    if !view.inits(ir).is_empty() {
        p.text(" ");
        p.assignments(view.before(ir).arguments(ir), view.inits(ir));
    }
    p.text(" : ");
    p.functional_type(view.inits(ir), op.results(ir));
    p.text(" ");
    p.region(view.before(ir), RegionStyle::BODY);
    p.text(" do ");
    p.region(view.after(ir), RegionStyle::FULL);
    p.attr_dict_with_keyword(op, &[]);
}

fn verify_while(ir: &Ir, op: Op) -> Result<()> {
    for (index, region, end) in [(0, "before", Condition::kind()), (1, "after", Yield::kind())] {
        let found = required_block(ir, op, index)?.terminator(ir).kind(ir);
        ensure!(ir, op, found == end, "expects the '{region}' region to terminate with '{}'", end.name());
    }
    verify_edges(ir, op)
}
