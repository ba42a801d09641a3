//! Constraints, their witnesses, and the region that relies on one.

use tenbuf_ir::decl::*;
use tenbuf_ir::interfaces::{ConstantMaker, Edge, RegionFlow};
use tenbuf_ir::{Uses, inventory, register_model};

use crate::types::*;
use crate::{ConstShape, ConstSize, IndexElementsAttr};

op! {
    /// A witness that all of `shapes` broadcast to one shape.
    pub struct CstrBroadcastable = "shape.cstr_broadcastable" {
        operands: { shapes: [Is(is_shape, SHAPE)] },
        results: { result: Exactly(witness_type) },
        traits: [Commutative],
        format: "$shapes attr-dict `:` type($shapes)",
        verify: |ir, op| {
            ensure!(ir, op, op.operands(ir).len() >= 2, "required at least 2 input shapes");
            Ok(())
        },
    }

    /// A witness that all of `shapes` are equal.
    pub struct CstrEq = "shape.cstr_eq" {
        operands: { shapes: [Is(is_shape, SHAPE)] },
        results: { result: Exactly(witness_type) },
        traits: [Commutative],
        format: "$shapes attr-dict `:` type($shapes)",
    }

    /// A witness that `pred` is true.
    pub struct CstrRequire = "shape.cstr_require" {
        operands: { pred: I1 },
        results: { result: Exactly(witness_type) },
        attrs: { msg: StrAttr },
        format: "$pred `,` $msg attr-dict",
    }

    /// A witness whose outcome is known.
    pub struct ConstWitness = "shape.const_witness" {
        results: { result: Exactly(witness_type) },
        attrs: { passing: BoolAttr },
        traits: [Pure, Constant],
        format: "$passing attr-dict",
    }

    /// A witness that all of `inputs` hold.
    pub struct AssumingAll = "shape.assuming_all" {
        operands: { inputs: [Exactly(witness_type)] },
        results: { result: Exactly(witness_type) },
        traits: [Pure, Commutative],
        format: "$inputs attr-dict",
        verify: |ir, op| {
            ensure!(ir, op, !op.operands(ir).is_empty(), "no operands specified");
            Ok(())
        },
    }

    /// Runs its body once, which may rely on the witness.
    pub struct Assuming = "shape.assuming" {
        operands: { witness: Exactly(witness_type) },
        results: { results: [Any] },
        regions: { body: One },
        traits: [RecursiveEffects, ImplicitTerminator("shape.assuming_yield")],
        parse: parse_assuming,
        print: print_assuming,
        verify: verify_assuming,
    }

    /// The results of a `shape.assuming`.
    pub struct AssumingYield = "shape.assuming_yield" {
        operands: { values: [Any] },
        traits: [Pure, ReturnLike, Parent(&["shape.assuming"])],
        format: "attr-dict ($values^ `:` type($values))?",
    }
}

inventory::submit! { ConstantMaker::new("shape", make_constant) }

fn make_constant(b: &mut Builder, value: Attr, ty: Type) -> Option<Value> {
    if ty == witness_type() {
        Some(ConstWitness::draft(value.as_bool()?).value(b))
    } else if ty == size_type() {
        Some(ConstSize::draft(IndexAttr::get(value)?).value(b))
    } else if is_shape(ty) {
        let extents: Vec<i64> = IndexElementsAttr::get(value)?.iter().filter_map(Attr::as_int).collect();
        let fits = ty == shape_type() || ty.dims() == [extents.len() as i64];
        fits.then(|| ConstShape::draft(&extents).returning(ty).value(b))
    } else {
        None
    }
}

fn parse_assuming(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let witness = p.operand()?;
    state.group(&[p.resolve(witness, witness_type())?]);
    state.results = p.arrow_types()?.into();
    let body = p.region(&[])?;
    p.ensure_terminator(state.kind, body, state.loc);
    state.regions.push(body);
    p.attr_dict(state)
}

fn print_assuming(p: &mut OpPrinter, op: Op) {
    let (ir, results) = (p.ir(), op.results(p.ir()));
    p.text(" ");
    p.value(Assuming(op).witness(ir));
    if !results.is_empty() {
        p.text(" -> (");
        p.types_of(results);
        p.text(")");
    }
    p.text(" ");
    p.region(Assuming(op).body(ir), RegionStyle::BODY.terminators(!results.is_empty()));
    p.attr_dict(op, &[]);
}

fn verify_assuming(ir: &Ir, op: Op) -> Result<()> {
    let body = crate::reduce::only_block(ir, op)?;
    ensure!(ir, op, body.arguments(ir).is_empty(), "region should have no arguments");
    let matches = body.terminator(ir).operand_types(ir).eq(op.result_types(ir));
    ensure!(ir, op, matches, "must yield one value of the type of each result");
    Ok(())
}

struct AssumingFlow;
register_model!(RegionFlow: AssumingFlow => Assuming);

impl RegionFlow for AssumingFlow {
    fn edges(&self, ir: &Ir, op: Op) -> Vec<Edge> {
        let end = op.entry(ir, 0).terminator(ir);
        vec![
            Edge::new(op, Uses::default(), Some(op.region(ir, 0)), &[]),
            Edge::new(end, end.slots(ir), None, op.results(ir)),
        ]
    }
}
