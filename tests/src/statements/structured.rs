//! Linalg ops and vector transfers.

use std::fmt::Display;

use crate::scope::list;
use crate::{Scope, Tensor};

pub(super) fn fill(s: &mut Scope) {
    let model = s.any_tensor();
    let (dest, scalar, ty) = (s.destination(&model), s.scalar(), model.ty());
    s.define(&dest, format!("linalg.fill ins({scalar} : i32) outs({dest} : {ty}) -> {ty}"));
}

/// The map of an operand like `model`. One that is not the identity reverses a row, or transposes a square.
fn indexing(model: &Tensor, is_identity: bool) -> String {
    match *model.sizes() {
        [size] if !is_identity => format!("affine_map<(i) -> ({} - i)>", size - 1),
        [_] => "affine_map<(i) -> (i)>".into(),
        [rows, columns] if rows == columns && !is_identity => "affine_map<(i, j) -> (j, i)>".into(),
        _ => "affine_map<(i, j) -> (i, j)>".into(),
    }
}

fn attributes(model: &Tensor, are_identities: &[bool]) -> String {
    let maps = list(are_identities.iter().map(|&is_identity| indexing(model, is_identity)));
    format!("{{indexing_maps = [{maps}], iterator_types = [{}]}}", list(model.sizes().iter().map(|_| "\"parallel\"")))
}

pub(super) fn generic(s: &mut Scope) {
    let first = s.any_tensor();
    let (second, reads_dest, ty) = (s.like(&first), s.one_in(2), first.ty());
    let dest = if reads_dest { s.like(&first) } else { s.destination(&first) };
    let (attributes, scalar) = (attributes(&first, &[!s.one_in(3), true, true]), s.scalar());
    let op = format!(
        "linalg.generic {attributes} ins({first}, {second} : {ty}, {ty}) outs({dest} : {ty}) {{
         ^bb0(%a: i32, %b: i32, %old: i32):
           %scaled = arith.muli %a, {scalar} : i32
           %sum = arith.addi %scaled, %b : i32
           %new = arith.subi %sum, {} : i32
           linalg.yield %new : i32
         }} -> {ty}",
        if reads_dest { "%old" } else { "%a" }
    );
    s.define(&dest, op);
}

pub(super) fn two_outputs(s: &mut Scope) {
    let input = s.any_tensor();
    let (reads_dest, ty) = (s.one_in(2), input.ty());
    let (first, second) = (s.destination(&input), if reads_dest { s.like(&input) } else { s.destination(&input) });
    let (attributes, scalar) = (attributes(&input, &[true, true, !s.one_in(4) || !reads_dest]), s.scalar());
    let results = [s.named(&input), s.named(&input)];
    s.line(format_args!(
        "{} = linalg.generic {attributes} ins({input} : {ty}) outs({first}, {second} : {ty}, {ty}) {{
         ^bb0(%a: i32, %first: i32, %second: i32):
           %sum = arith.addi %a, {scalar} : i32
           %product = arith.muli %sum, {} : i32
           linalg.yield %sum, %product : i32, i32
         }} -> ({ty}, {ty})",
        list(&results),
        if reads_dest { "%second" } else { "%a" }
    ));
    s.offer(&results);
}

/// Its body reads a tensor from outside, which may be the destination.
pub(super) fn map(s: &mut Scope) {
    let input = s.any_tensor();
    let (dest, outer, ty) = (s.destination(&input), s.any_tensor(), input.ty());
    let point = s.point(&outer);
    let op = format!(
        "linalg.map ins({input} : {ty}) outs({dest} : {ty}) (%a: i32, %old: i32) {{
           %outer = tensor.extract {outer}[{point}] : {}
           %sum = arith.addi %a, %outer : i32
           linalg.yield %sum : i32
         }}",
        outer.ty()
    );
    s.define(&dest, op);
}

pub(super) fn matmul(s: &mut Scope) {
    let rhs = s.tensor_where(|it| it.sizes().len() == 2, &[2, 2]);
    let (lhs, dest, ty) = (s.like(&Tensor::shaped(&[2, 2], false)), s.like(&rhs), rhs.ty());
    s.define(&dest, format!("linalg.matmul ins({lhs}, {rhs} : {}, {ty}) outs({dest} : {ty}) -> {ty}", lhs.ty()));
}

pub(super) fn rearrange(s: &mut Scope) {
    let [row, square] = [&[2][..], &[2, 2]].map(|sizes| Tensor::shaped(sizes, false));
    let (name, input, dest, attribute) = match s.choose(3) {
        0 => ("transpose", s.like(&square), s.destination(&square), "permutation = [1, 0]"),
        1 => ("broadcast", s.like(&row), s.destination(&square), "dimensions = [1]"),
        _ => ("reduce { arith.addi }", s.like(&square), s.like(&row), "dimensions = [0]"),
    };
    s.define(&dest, format!("linalg.{name} ins({input} : {}) outs({dest} : {}) {attribute}", input.ty(), dest.ty()));
}

/// Moves a row through a vector. The write may be masked, and either end may reach out of bounds.
pub(super) fn transfer(s: &mut Scope) {
    let (source, dest) = (s.any_tensor(), s.any_tensor());
    let length = if s.one_in(3) { 2 } else { dest.sizes()[dest.sizes().len() - 1] };
    let (vector, ty, padding, from) = (format!("vector<{length}xi32>"), dest.ty(), s.scalar(), s.point(&source));
    let value = s.value(format!("vector.transfer_read {source}[{from}], {padding} : {}, {vector}", source.ty()));
    let (zero, is_inside) = (s.constant(0), !s.one_in(3));
    let to = if is_inside { list(dest.sizes().iter().map(|_| &zero)) } else { s.point(&dest) };
    let (bound, mask_type) = (s.index(length + 1), format!("vector<{length}xi1>"));
    let write = |dest: &dyn Display, mask: &str| {
        format!("vector.transfer_write {value}, {dest}[{to}]{mask} {{in_bounds = [{is_inside}]}} : {vector}, {ty}")
    };
    let op = match s.choose(4) {
        0 | 1 => write(&dest, ""),
        style => match s.value(format!("vector.create_mask {bound} : {mask_type}")) {
            mask if style == 2 => write(&dest, &format!(", {mask}")),
            // A write in a `vector.mask` is refused unless it is in place, so it gets a buffer of its own.
            mask => {
                let own = s.value(format!("bufferization.alloc_tensor() copy({dest}) : {ty}"));
                let written = s.value(format!("vector.mask {mask} {{ {} }} : {mask_type} -> {ty}", write(&own, "")));
                format!("bufferization.alloc_tensor() copy({written}) : {ty}")
            }
        },
    };
    s.define(&dest, op);
}
