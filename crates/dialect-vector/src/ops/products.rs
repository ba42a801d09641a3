//! Ops that multiply two vectors and accumulate the products.

use tenbuf_ir::decl::*;
use tenbuf_ir::{AffineMap, Ident};

use super::reduce::verify_kind;
use super::{Dim, VECTOR, dims, has_dims, parse_two_types, syntax_error, vector_of, verify_same_element};
use crate::{CombiningKind, IteratorType, IteratorTypesAttr};

op! {
    /// `lhs * rhs + acc`, rounded once.
    pub struct Fma = "vector.fma" {
        operands: {
            lhs: Is(|ty| ty.is_vector() && ty.element().is_float(), "vector of floating-point values"),
            rhs: SameAs("lhs"),
            acc: SameAs("lhs"),
        },
        results: { result: SameAs("lhs") },
        traits: [Pure, Elementwise],
        format: "$lhs `,` $rhs `,` $acc attr-dict `:` type($lhs)",
    }

    /// Each element of the row `lhs` times `rhs`, a row or a scalar, combined with `acc`.
    pub struct OuterProduct = "vector.outerproduct" {
        operands: { lhs: VECTOR, rhs: Any, acc: Optional(SameAs("result")) },
        results: { result: VECTOR },
        optional: { kind: CombiningKind = "#vector.kind<add>" },
        traits: [Pure],
        parse: parse_outer_product,
        print: print_outer_product,
        verify: verify_outer_product,
    }

    /// A loop nest that combines into `acc` the products of the elements that `indexing_maps` pick.
    pub struct Contraction = "vector.contract" {
        operands: { lhs: VECTOR, rhs: VECTOR, acc: SameAs("result") },
        results: { result: Any },
        attrs: { indexing_maps: AffineMapArrayAttr, iterator_types: IteratorTypesAttr },
        optional: { kind: CombiningKind = "#vector.kind<add>" },
        traits: [Pure],
        parse: parse_contraction,
        print: print_contraction,
        verify: verify_contraction,
    }
}

fn outer_type(lhs: Type, rhs: Type) -> Type {
    let shape: Vec<Dim> = [lhs, rhs].into_iter().filter_map(|ty| dims(ty).first().copied()).collect();
    vector_of(&shape, lhs.element())
}

fn parse_outer_product(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let operands = p.operands()?;
    p.attr_dict(state)?;
    let [lhs, rhs] = parse_two_types(p, state)?;
    if !(2..=3).contains(&operands.len()) {
        return Err(syntax_error(state, "expected 2 or 3 operands"));
    } else if !has_dims(lhs) {
        return Err(syntax_error(state, "expected vector type for operand #1"));
    }
    let types = [lhs, rhs, outer_type(lhs, rhs)];
    state.operands = p.resolve_each(&operands, &types[..operands.len()])?.into();
    state.results.push(types[2]);
    Ok(())
}

/// As in MLIR, the attributes show only if there is an accumulator, and then `kind` always does.
fn print_outer_product(p: &mut OpPrinter, op: Op) {
    let ir = p.ir();
    p.text(" ");
    p.values(op.operands(ir));
    if OuterProduct(op).acc(ir).is_some() {
        p.text(" ");
        p.entries(op.attrs(ir).entries().iter().copied());
    }
    p.text(" : ");
    p.types_of(&op.operands(ir)[..2]);
}

fn verify_outer_product(ir: &Ir, op: Op) -> Result<()> {
    let product = OuterProduct(op);
    let [lhs, rhs, result] = [product.lhs(ir), product.rhs(ir), product.result(ir)].map(|value| value.ty(ir));
    verify_same_element(ir, op, 0)?;
    verify_same_element(ir, op, 1)?;
    ensure!(ir, op, lhs.dims().len() == 1, "expected 1-d vector for operand #1");
    let is_row = rhs.is_vector() && rhs.dims().len() == 1;
    ensure!(ir, op, is_row || !rhs.is_shaped(), "expected 1-d vector for operand #2");
    let wanted = outer_type(lhs, rhs);
    ensure!(ir, op, result.dims() == wanted.dims(), "expected the result to have the shape of '{wanted}'");
    let is_lowerable = !is_row || rhs.is_scalable() || !lhs.is_scalable();
    ensure!(ir, op, is_lowerable, "expected either both or only #2 operand dim to be scalable");
    verify_kind(ir, op, product.kind(ir), result.element())
}

fn parse_contraction(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let head = p.attr()?.as_dict().ok_or_else(|| syntax_error(state, "expected a dictionary attribute"))?;
    state.add_attrs(head);
    let operands = p.operands()?;
    p.attr_dict(state)?;
    let [lhs, rhs] = parse_two_types(p, state)?;
    p.expect("into")?;
    let result = p.ty()?;
    state.operands = p.resolve_each(&operands, &[lhs, rhs, result])?.into();
    state.results.push(result);

    let spelled = state.attr("iterator_types").and_then(|attr| attr.as_array());
    let spelled = spelled.ok_or_else(|| syntax_error(state, "expected \"iterator_types\" array attribute"))?;
    let iterator = |&attr: &Attr| {
        let named = [IteratorType::Parallel, IteratorType::Reduction]
            .into_iter()
            .find(|it| Some(it.keyword()) == attr.as_str());
        named
            .or(IteratorType::get(attr))
            .ok_or_else(|| syntax_error(state, format_args!("unexpected iterator_type ({attr})")))
    };
    let iterators = spelled.iter().map(iterator).collect::<Result<Vec<_>>>()?;
    state.set_attr("iterator_types", IteratorTypesAttr::make(&iterators));
    Ok(())
}

fn print_contraction(p: &mut OpPrinter, op: Op) {
    let (ir, contraction) = (p.ir(), Contraction(op));
    let iterators: Vec<Attr> = contraction.iterator_types(ir).iter().map(|it| Attr::string(it.keyword())).collect();
    let head = [
        ("indexing_maps", AffineMapArrayAttr::make(&contraction.indexing_maps(ir))),
        ("iterator_types", Attr::array(&iterators)),
        ("kind", CombiningKind::make(contraction.kind(ir))),
    ];
    p.text(" ");
    p.entries(head.map(|(name, value)| (Ident::new(name), value)));
    p.text(" ");
    p.values(op.operands(ir));
    p.attr_dict(op, &head.map(|(name, _)| name));
    p.text(" : ");
    p.types_of(&op.operands(ir)[..2]);
    p.text(" into ");
    p.ty(contraction.result(ir).ty(ir));
}

impl Contraction {
    /// For each loop, the dimensions of `lhs` and of `rhs` that it runs along. The op need not be verified.
    fn loop_dims(self, ir: &Ir) -> Vec<[Option<Dim>; 2]> {
        let mut loops = vec![[None; 2]; self.iterator_types(ir).len()];
        for (side, map) in self.indexing_maps(ir).into_iter().enumerate().take(2) {
            for (result, dim) in map.results().iter().zip(dims(self.0.operand(ir, side).ty(ir))) {
                if let Some(sides) = result.as_dim().and_then(|index| loops.get_mut(index)) {
                    sides[side] = Some(dim);
                }
            }
        }
        loops
    }

    /// The type of a mask with one lane for each step of the loop nest.
    pub(super) fn mask_type(self, ir: &Ir) -> Type {
        let shape: Vec<Dim> = self.loop_dims(ir).into_iter().filter_map(|[lhs, rhs]| rhs.or(lhs)).collect();
        vector_of(&shape, Type::i1())
    }
}

fn verify_maps(ir: &Ir, op: Op, maps: &[AffineMap], loops: usize) -> Result<()> {
    ensure!(ir, op, maps.len() == 3, "expected an indexing map for each vector operand");
    for (index, (map, ty)) in maps.iter().zip(op.operand_types(ir)).enumerate() {
        let rank = dims(ty).len();
        ensure!(ir, op, map.symbols() == 0, "expected indexing map {index} to have no symbols");
        ensure!(ir, op, map.dims() == loops, "expected indexing map {index} to have {loops} number of inputs");
        ensure!(ir, op, map.results().len() == rank, "expected indexing map {index} to have {rank} number of outputs");
        let is_projection = map.is_projected_permutation();
        ensure!(ir, op, is_projection, "expected indexing map {index} to be a projected permutation of its inputs");
    }
    Ok(())
}

fn verify_contraction(ir: &Ir, op: Op) -> Result<()> {
    let contraction = Contraction(op);
    let (maps, iterators) = (contraction.indexing_maps(ir), contraction.iterator_types(ir));
    let (element, result) = (contraction.lhs(ir).ty(ir).element(), contraction.result(ir).ty(ir));
    let is_same = element == contraction.rhs(ir).ty(ir).element();
    ensure!(ir, op, is_same, "failed to verify that lhs and rhs have same element type");
    ensure!(ir, op, element.is_signless() || !element.is_integer(), "only supports signless integer types");
    verify_maps(ir, op, &maps, iterators.len())?;

    let (mut extents, mut contracted) = (Vec::new(), 0);
    for (&iterator, [lhs, rhs]) in iterators.iter().zip(contraction.loop_dims(ir)) {
        if let Some((lhs, rhs)) = lhs.zip(rhs) {
            let is_reduction = iterator == IteratorType::Reduction;
            ensure!(
                ir,
                op,
                lhs.0 == rhs.0,
                "invalid {} dimension map",
                if is_reduction { "contracting" } else { "batch" }
            );
            contracted += usize::from(is_reduction);
        }
        let unused = || op.error(ir, "expected all dimensions to be either a LHS or a RHS dimension");
        extents.push(lhs.or(rhs).ok_or_else(unused)?.0);
    }
    ensure!(ir, op, contracted > 0, "expected at least one contracting dimension pair");
    let wanted = maps[2].results().iter().filter_map(|result| Some(extents[result.as_dim()?]));
    let fits = result.is_vector() == (contracted < extents.len()) && wanted.eq(result.dims().iter().copied());
    ensure!(ir, op, fits, "invalid accumulator/result vector shape");
    let is_supported = contraction.kind(ir).supports(if result.is_vector() { result.element() } else { result });
    ensure!(ir, op, is_supported, "unsupported contraction type");
    Ok(())
}
