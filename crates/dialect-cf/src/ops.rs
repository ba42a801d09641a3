//! The ops.

use tenbuf_ir::decl::*;
use tenbuf_ir::interfaces::Branch;

op! {
    /// Aborts with a message unless the operand is true.
    pub struct Assert = "cf.assert" {
        operands: { arg: I1 },
        attrs: { msg: StrAttr },
        traits: [SideEffect],
        format: "$arg `,` $msg attr-dict",
    }

    /// Goes to a block.
    pub struct Br = "cf.br" {
        operands: { destOperands: [Any] },
        successors: { dest: One },
        traits: [Pure, Terminator],
        format: "$dest (`(` $destOperands^ `:` type($destOperands) `)`)? attr-dict",
        verify: verify_successors,
    }

    /// Goes to one of two blocks.
    pub struct CondBr = "cf.cond_br" {
        operands: { condition: I1, trueDestOperands: [Any], falseDestOperands: [Any] },
        optional: { branch_weights: DenseI32ArrayAttr },
        successors: { trueDest: One, falseDest: One },
        traits: [Pure, Terminator],
        format: "$condition (`weights` `(` $branch_weights^ `)`)? `,` \
                 $trueDest (`(` $trueDestOperands^ `:` type($trueDestOperands) `)`)? `,` \
                 $falseDest (`(` $falseDestOperands^ `:` type($falseDestOperands) `)`)? attr-dict",
        verify: verify_cond_br,
    }

    /// Goes to the block of the case that equals `flag`, or else to the default.
    pub struct Switch = "cf.switch" {
        operands: { flag: Is(Type::is_integer, "integer"), defaultOperands: [Any], caseOperands: [Any] },
        attrs: { case_operand_segments: DenseI32ArrayAttr },
        optional: { case_values: ElementsAttr },
        successors: { defaultDestination: One, caseDestinations: Many },
        traits: [Pure, Terminator],
        parse: parse_switch,
        print: print_switch,
        verify: verify_switch,
    }
}

impl Switch {
    /// The value of each case.
    pub fn cases(self, ir: &Ir) -> Vec<Attr> {
        self.case_values(ir).and_then(Attr::as_dense).map_or(Vec::new(), |values| values.iter().collect())
    }
}

fn verify_successors(ir: &Ir, op: Op) -> Result<()> {
    let edges = op.model::<dyn Branch>(ir).expect("it is a branch").successor_operands(ir, op);
    for (index, (operands, block)) in edges.into_iter().zip(op.successors(ir)).enumerate() {
        let (given, wanted) = (operands.len(), block.arguments(ir).len());
        ensure!(
            ir,
            op,
            given == wanted,
            "branch has {given} operands for successor #{index}, but target block has {wanted}"
        );
        let mismatch = operands.zip(block.argument_types(ir)).position(|(slot, ty)| slot.get(ir).ty(ir) != ty);
        ensure!(
            ir,
            op,
            mismatch.is_none(),
            "type mismatch for bb argument #{} of successor #{index}",
            mismatch.unwrap_or(0)
        );
    }
    Ok(())
}

fn verify_cond_br(ir: &Ir, op: Op) -> Result<()> {
    if let Some(weights @ [_, ..]) = CondBr(op).branch_weights(ir) {
        ensure!(
            ir,
            op,
            weights.len() == 2,
            "expects number of branch weights to match number of successors: {} vs 2",
            weights.len()
        );
        ensure!(ir, op, weights != [0, 0], "branch weights cannot all be zero");
    }
    verify_successors(ir, op)
}

fn verify_switch(ir: &Ir, op: Op) -> Result<()> {
    let (view, cases) = (Switch(op), op.successors(ir).len() - 1);
    let (values, sizes) = (view.case_values(ir).and_then(Attr::as_dense), view.case_operand_segments(ir));
    ensure!(
        ir,
        op,
        values.map_or(0, |it| it.len()) == cases,
        "number of case values should match number of case destinations ({cases})"
    );
    ensure!(
        ir,
        op,
        values.is_none_or(|it| it.ty().element() == view.flag(ir).ty(ir)),
        "'flag' type should match case value type"
    );
    let total: Option<usize> = sizes.iter().map(|&size| usize::try_from(size).ok()).sum();
    ensure!(
        ir,
        op,
        sizes.len() == cases && total == Some(view.caseOperands(ir).len()),
        "'case_operand_segments' must divide the case operands among the cases"
    );
    verify_successors(ir, op)
}

fn parse_target(p: &mut OpParser, state: &mut OpState) -> Result<Vec<Value>> {
    p.expect(":")?;
    state.successors.push(p.successor()?);
    if !p.eat("(") {
        return Ok(Vec::new());
    }
    let operands = p.typed_operands()?;
    p.expect(")").map(|()| operands)
}

fn parse_switch(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let flag = p.operand()?;
    p.expect(":")?;
    let ty = p.ty()?;
    if !ty.is_integer() {
        return Err(p.error("expected the flag to be an integer"));
    }
    state.group(&[p.resolve(flag, ty)?]);
    [",", "[", "default"].into_iter().try_for_each(|token| p.expect(token))?;
    let default = parse_target(p, state)?;
    state.group(&default);
    let (mut values, mut operands, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
    while p.eat(",") {
        values.push(Attr::int(p.integer()?, ty));
        let passed = parse_target(p, state)?;
        sizes.push(passed.len() as i32);
        operands.extend(passed);
    }
    p.expect("]")?;
    state.group(&operands);
    state.set_attr("case_operand_segments", Attr::i32_array(&sizes));
    if !values.is_empty() {
        state.set_attr("case_values", Attr::dense(Type::vector(&[values.len() as i64], ty), &values));
    }
    p.attr_dict(state)
}

fn print_switch(p: &mut OpPrinter, op: Op) {
    let (ir, cases) = (p.ir(), Switch(op).cases(p.ir()));
    let edges = op.model::<dyn Branch>(ir).expect("it is a branch").successor_operands(ir, op);
    p.text(" ");
    p.typed_values(&op.operands(ir)[..1]);
    p.text(", [");
    for (index, (operands, &block)) in edges.into_iter().zip(op.successors(ir)).enumerate() {
        p.text(if index == 0 { "" } else { "," });
        p.newline();
        p.text("  ");
        match index.checked_sub(1).map(|case| cases[case]) {
            Some(value) => {
                let unused = 64 - op.operand(ir, 0).ty(ir).bit_width().unwrap_or(64).clamp(1, 64);
                p.text(&((value.as_int().unwrap_or(-1) as u64) << unused >> unused).to_string());
            }
            None => p.text("default"),
        }
        p.text(": ");
        p.successor(block);
        if operands.len() > 0 {
            p.text("(");
            p.typed_values(operands.values(ir));
            p.text(")");
        }
    }
    if !cases.is_empty() {
        p.newline();
    }
    p.text("]");
    p.attr_dict(op, &["case_values", "case_operand_segments"]);
}
