//! Tensors that a [`Tensor`] cannot describe: other elements, sizes, ranks and memory spaces.
//!
//! Each statement leaves the usual tensors, lets a few other statements run meanwhile, and comes back.

use crate::scope::list;
use crate::{Scope, Tensor};

/// The type of a tensor of `sizes` and `element`s.
pub(super) fn tensor_type(sizes: &[i64], element: &str) -> String {
    let sizes: String = sizes.iter().map(|size| format!("{size}x")).collect();
    format!("tensor<{sizes}{element}>")
}

/// A tensor of one dimension and a static type, with at least four elements.
pub(super) fn long_row(s: &mut Scope) -> Tensor {
    s.tensor_where(|it| matches!(it.sizes(), [4 | 8]) && !it.is_dynamic(), &[4])
}

/// The op that applies the scalar op `conversion` to each element of `source`.
pub(super) fn converted(s: &mut Scope, source: &str, sizes: &[i64], conversion: &str, [from, to]: [&str; 2]) -> String {
    let (source_type, result_type) = (tensor_type(sizes, from), tensor_type(sizes, to));
    let empty = s.value(format!("tensor.empty() : {result_type}"));
    format!(
        "linalg.map ins({source} : {source_type}) outs({empty} : {result_type}) (%a: {from}, %old: {to}) {{
           %b = {conversion} %a : {from} to {to}
           linalg.yield %b : {to}
         }}"
    )
}

/// Element types, each with the ops that convert an `i32` to it and back. The last two take less than a byte, and
/// more bytes than their bits fill.
const ELEMENTS: [(&str, &str, &str); 9] = [
    ("i8", "arith.trunci", "arith.extsi"),
    ("i16", "arith.trunci", "arith.extsi"),
    ("i64", "arith.extsi", "arith.trunci"),
    ("f32", "arith.bitcast", "arith.bitcast"),
    ("f64", "arith.sitofp", "arith.fptosi"),
    ("index", "arith.index_cast", "arith.index_cast"),
    ("i1", "arith.trunci", "arith.extui"),
    ("i4", "arith.trunci", "arith.extui"),
    ("i24", "arith.trunci", "arith.extui"),
];

pub(super) fn other_element(s: &mut Scope) {
    let source = s.tensor_where(|it| !it.is_dynamic(), &[4]);
    let (element, there, back) = ELEMENTS[s.choose(ELEMENTS.len())];
    let ty = tensor_type(source.sizes(), element);
    let conversion = converted(s, &source.to_string(), source.sizes(), there, ["i32", element]);
    let old = s.value(conversion);

    let (scalar, point) = (s.scalar(), s.point(&source));
    let scalar = s.value(format!("{there} {scalar} : i32 to {element}"));
    let new = s.value(format!("tensor.insert {scalar} into {old}[{point}] : {ty}"));
    s.statements();

    let wanted = if s.one_in(2) { vec![new, old] } else { vec![new] };
    for tensor in wanted {
        let conversion = converted(s, &tensor, source.sizes(), back, [element, "i32"]);
        s.define(&source, conversion);
    }
}

/// Updates a window of no element, of one or of three, or one with a stride of three.
pub(super) fn odd_window(s: &mut Scope) {
    let whole = long_row(s);
    let (size, stride) = [(1, 1), (0, 1), (3, 1), (2, 3)][s.choose(4)];
    let offset = s.index(whole.sizes()[0] - (size - 1).max(0) * stride);
    let (window, part, ty) = (format!("[{offset}] [{size}] [{stride}]"), tensor_type(&[size], "i32"), whole.ty());
    let slice = s.value(format!("tensor.extract_slice {whole}{window} : {ty} to {part}"));
    let sum = s.value(format!("linalg.add ins({slice}, {slice} : {part}, {part}) outs({slice} : {part}) -> {part}"));
    s.statements();
    let dest = if s.one_in(3) { s.like(&whole) } else { whole };
    s.define(&dest, format!("tensor.insert_slice {sum} into {dest}{window} : {part} into {ty}"));
}

/// Reshapes a window of no elements.
pub(super) fn empty_reshape(s: &mut Scope) {
    let whole = s.like(&Tensor::shaped(&[2, 4], false));
    let slice =
        s.value(format!("tensor.extract_slice {whole}[0, 1] [2, 0] [1, 1] : {} to tensor<2x0xi32>", whole.ty()));
    let flat = s.value(format!("tensor.collapse_shape {slice} [[0, 1]] : tensor<2x0xi32> into tensor<0xi32>"));

    // Without elements, the size of the flat tensor says nothing of the rows.
    let (rows, zero) = (s.dynamic_index(4), s.constant(0));
    let empty = s.value(format!("tensor.empty({rows}) : tensor<?x0xi32>"));
    let none = s.value(format!("tensor.collapse_shape {empty} [[0, 1]] : tensor<?x0xi32> into tensor<?xi32>"));
    let other_rows = s.dynamic_index(3);
    let expanded = s.value(format!(
        "tensor.expand_shape {none} [[0, 1]] output_shape [{other_rows}, 0] : tensor<?xi32> into tensor<?x0xi32>"
    ));
    let size = s.value(format!("tensor.dim {expanded}, {zero} : tensor<?x0xi32>"));
    s.line(format_args!("vector.print {size} : index"));

    let dest = long_row(s);
    s.define(&dest, format!("tensor.insert_slice {flat} into {dest}[1] [0] [1] : tensor<0xi32> into {}", dest.ty()));
}

pub(super) fn unranked(s: &mut Scope) {
    const UNRANKED: &str = "tensor<*xi32>";
    let first = s.tensor_where(|it| !it.is_dynamic(), &[4]);
    let (second, flag, ty) = (s.like(&first), s.flag(), first.ty());
    let [a, b] = [&first, &second].map(|it| s.value(format!("tensor.cast {it} : {ty} to {UNRANKED}")));
    let chosen = match s.choose(3) {
        0 => a,
        1 => s.value(format!("arith.select {flag}, {a}, {b} : {UNRANKED}")),
        _ => s.value(format!(
            "scf.if {flag} -> {UNRANKED} {{\nscf.yield {a} : {UNRANKED}\n}} else {{\nscf.yield {b} : {UNRANKED}\n}}"
        )),
    };
    let rank = s.value(format!("tensor.rank {chosen} : {UNRANKED}"));
    s.line(format_args!("vector.print {rank} : index"));
    s.statements();

    if !s.one_in(3) {
        s.define(&first, format!("tensor.cast {chosen} : {UNRANKED} to {ty}"));
        return;
    }
    let count = first.sizes().iter().product();
    let flat = Tensor::shaped(&[count], false);
    let shape = s.value(format!("arith.constant dense<{count}> : tensor<1xindex>"));
    s.define(&flat, format!("tensor.reshape {chosen}({shape}) : ({UNRANKED}, tensor<1xindex>) -> {}", flat.ty()));
}

/// Pads a tensor in another memory space, and joins the result with a second tensor of that space.
pub(super) fn memory_space(s: &mut Scope) {
    let (part, whole) = (Tensor::shaped(&[2], false), Tensor::shaped(&[4], false));
    let [small, large] = [&part, &whole].map(|model| {
        let source = s.like(model);
        s.value(format!("bufferization.alloc_tensor() copy({source}) {{memory_space = 1 : i64}} : {}", model.ty()))
    });
    let (padding, flag, ty) = (s.scalar(), s.flag(), whole.ty());
    let padded = s.value(format!(
        "tensor.pad {small} low[1] high[1] {{\n^bb0(%at: index):\ntensor.yield {padding} : i32\n}} : {} to {ty}",
        part.ty()
    ));
    let chosen = s.value(format!("arith.select {flag}, {padded}, {large} : {ty}"));
    s.statements();
    s.define(&whole, format!("bufferization.alloc_tensor() copy({chosen}) {{memory_space = 0 : i64}} : {ty}"));
}

/// A `vector.gather` and a `vector.scatter`, whose indices count elements across the rows.
pub(super) fn gather_scatter(s: &mut Scope) {
    const TYPES: &str = "vector<2xi32>, vector<2xi1>, vector<2xi32>";
    let (source, dest, zero) = (s.any_tensor(), s.any_tensor(), s.constant(0));
    let [from, to] = [&source, &dest].map(|tensor| {
        let last = tensor.sizes().iter().product::<i64>() - 1;
        let indices = s.value(format!("arith.constant dense<[{last}, 0]> : vector<2xi32>"));
        format!("{tensor}[{}][{indices}]", list(tensor.sizes().iter().map(|_| &zero)))
    });
    let lanes = s.index(3);
    let mask = s.value(format!("vector.create_mask {lanes} : vector<2xi1>"));
    let rest = s.value("arith.constant dense<7> : vector<2xi32>");
    let values = s.value(format!("vector.gather {from}, {mask}, {rest} : {}, {TYPES} into vector<2xi32>", source.ty()));
    s.line(format_args!("vector.print {values} : vector<2xi32>"));
    s.define(&dest, format!("vector.scatter {to}, {mask}, {values} : {}, {TYPES} -> {}", dest.ty(), dest.ty()));
}

/// A `tensor.generate` or a `tensor.pad` whose body makes and updates a tensor of its own.
pub(super) fn element_body(s: &mut Scope) {
    let (outer, model) = (long_row(s), Tensor::shaped(&[4], false));
    let (ty, one, two) = (outer.ty(), s.constant(1), s.constant(2));
    let is_pad = s.one_in(2);
    let inner = match s.choose(3) {
        0 => format!("tensor.insert %own into {outer}[{one}] : {ty}"),
        1 => format!("linalg.fill ins(%own : i32) outs({outer} : {ty}) -> {ty}"),
        _ => format!(
            "tensor.generate {{
             ^bb0(%j: index):
               %scaled = arith.muli %i, {two} : index
               %sum = arith.addi %scaled, %j : index
               %both = arith.index_cast %sum : index to i32
               tensor.yield %both : i32
             }} : {ty}"
        ),
    };
    // The padding is at indices 0 and 1. At index 2, where the body does not run, it would divide by zero.
    let divisor = if is_pad { format!("arith.subi {two}, %i") } else { format!("arith.addi {one}, %i") };
    let body = format!(
        "{{
         ^bb0(%i: index):
           %divisor = {divisor} : index
           %at = arith.divui {two}, %divisor : index
           %own = arith.index_cast %i : index to i32
           %inner = {inner}
           %element = tensor.extract %inner[%at] : {ty}
           tensor.yield %element : i32
         }}"
    );
    if is_pad {
        let source = s.like(&Tensor::shaped(&[2], false));
        s.define(&model, format!("tensor.pad {source} low[2] high[0] {body} : {} to {}", source.ty(), model.ty()));
    } else {
        s.define(&model, format!("tensor.generate {body} : {}", model.ty()));
    }
}

/// Releases a tensor that nothing else uses.
pub(super) fn dealloc_tensor(s: &mut Scope) {
    let source = long_row(s);
    let (ty, point) = (source.ty(), s.point(&source));
    let own = s.value(format!("bufferization.alloc_tensor() copy({source}) : {ty}"));
    let element = s.value(format!("tensor.extract {own}[{point}] : {ty}"));
    s.line(format_args!("bufferization.dealloc_tensor {own} : {ty}"));
    s.frame.scalars.push(element);
}
