//! Elements, slices and views.

use crate::scope::list;
use crate::{Scope, Tensor};

pub(super) fn insert(s: &mut Scope) {
    let dest = s.any_tensor();
    let (scalar, point) = (s.scalar(), s.point(&dest));
    s.define(&dest, format!("tensor.insert {scalar} into {dest}[{point}] : {}", dest.ty()));
}

pub(super) fn extract(s: &mut Scope) {
    let source = s.any_tensor();
    let point = s.point(&source);
    let element = s.value(format!("tensor.extract {source}[{point}] : {}", source.ty()));
    s.line(format_args!("vector.print {element} : i32"));
    s.frame.scalars.push(element);
}

pub(super) fn print(s: &mut Scope) {
    let tensor = s.any_tensor();
    s.observe(&tensor);
}

pub(super) fn new(s: &mut Scope) {
    let (model, scalar) = (s.any_shape(), s.scalar());
    match s.one_in(3) {
        true => s.define(&model, format!("tensor.splat {scalar} : {}", model.ty())),
        false => s.fresh(model.sizes()),
    };
}

pub(super) fn constant(s: &mut Scope) {
    let (model, first) = (s.any_shape(), 10 * s.choose(2) as i64);
    let row = |start: i64, length: i64| format!("[{}]", list(start..start + length));
    let elements = match *model.sizes() {
        [rows, length] => format!("[{}]", list((0..rows).map(|index| row(first + index * length, length)))),
        _ => row(first, model.sizes()[0]),
    };
    s.define(&model, format!("arith.constant dense<{elements}> : {}", model.ty()));
}

/// The operand that gives a new tensor like `model` its hidden size, if it has one.
fn dynamic_size(s: &mut Scope, model: &Tensor) -> String {
    if !model.is_dynamic() {
        return String::new();
    }
    let (source, zero) = (s.like(model), s.constant(0));
    s.value(format!("tensor.dim {source}, {zero} : {}", source.ty()))
}

fn undefined(s: &mut Scope, model: &Tensor) -> Tensor {
    let (size, tensor) = (dynamic_size(s, model), s.named(model));
    let op = if s.one_in(4) { "bufferization.alloc_tensor" } else { "tensor.empty" };
    s.line(format_args!("{tensor} = {op}({size}) : {}", tensor.ty()));
    tensor
}

pub(super) fn empty(s: &mut Scope) {
    let model = s.any_tensor();
    let tensor = undefined(s, &model);
    s.frame.empties.push(tensor);
}

pub(super) fn cast(s: &mut Scope) {
    let source = s.any_tensor();
    let model = Tensor::shaped(source.sizes(), !source.is_dynamic());
    s.define(&model, format!("tensor.cast {source} : {} to {}", source.ty(), model.ty()));
}

pub(super) fn select(s: &mut Scope) {
    let first = s.any_tensor();
    let (second, flag) = (s.like(&first), s.flag());
    s.define(&first, format!("arith.select {flag}, {first}, {second} : {}", first.ty()));
}

/// A window of `whole` as ops spell it, and a description of its contents.
fn window(s: &mut Scope, whole: &Tensor) -> (String, Tensor) {
    let (mut offsets, mut sizes, mut steps) = (Vec::new(), Vec::new(), Vec::new());
    for &extent in whole.sizes() {
        let size = if extent > 2 && !s.one_in(5) { extent / 2 } else { extent };
        let step = if size < extent && s.one_in(4) { 2 } else { 1 };
        let room = extent - (size - 1) * step;
        offsets.push(match s.choose(4) {
            0 => "0".into(),
            1 => (room - 1).to_string(),
            2 => s.choose(room as usize).to_string(),
            _ => s.index(room),
        });
        sizes.push(size);
        steps.push(step);
    }
    let (part, mut spelled) =
        (Tensor::shaped(&sizes, s.one_in(6)), sizes.iter().map(i64::to_string).collect::<Vec<_>>());
    if part.is_dynamic() {
        spelled[0] = dynamic_size(s, &part);
    }
    (format!("[{}] [{}] [{}]", list(offsets), list(spelled), list(steps)), part)
}

fn take(s: &mut Scope, whole: &Tensor, window: &str, part: &Tensor) -> Tensor {
    s.define(part, format!("tensor.extract_slice {whole}{window} : {} to {}", whole.ty(), part.ty()))
}

fn put(s: &mut Scope, whole: &Tensor, window: &str, part: &Tensor) {
    let source = s.like(part);
    s.define(whole, format!("tensor.insert_slice {source} into {whole}{window} : {} into {}", part.ty(), whole.ty()));
}

pub(super) fn extract_slice(s: &mut Scope) {
    let whole = s.any_tensor();
    let (window, part) = window(s, &whole);
    take(s, &whole, &window, &part);
}

pub(super) fn insert_slice(s: &mut Scope) {
    let whole = s.any_tensor();
    let (window, part) = window(s, &whole);
    put(s, &whole, &window, &part);
}

/// Takes a slice, and after some statements puts something back in the same window, as tiled code does.
pub(super) fn update_slice(s: &mut Scope) {
    let whole = s.any_tensor();
    let (window, part) = window(s, &whole);
    take(s, &whole, &window, &part);
    s.statements();
    let dest = if s.one_in(3) { s.like(&whole) } else { whole };
    put(s, &dest, &window, &part);
}

/// A slice that drops a dimension: a row or a column.
pub(super) fn row(s: &mut Scope) {
    let whole = s.tensor_where(|it| it.sizes().len() == 2, &[2, 4]);
    let (is_column, [rows, columns]) = (s.one_in(2), [whole.sizes()[0], whole.sizes()[1]]);
    let (at, part) = (s.index(if is_column { columns } else { rows }), if is_column { rows } else { columns });
    let window =
        if is_column { format!("[0, {at}] [{rows}, 1] [1, 1]") } else { format!("[{at}, 0] [1, {columns}] [1, 1]") };
    let (part, action) = (Tensor::shaped(&[part], false), s.choose(3));
    if action != 1 {
        take(s, &whole, &window, &part);
    }
    if action != 0 {
        s.statements();
        put(s, &whole, &window, &part);
    }
}

pub(super) fn reshape(s: &mut Scope) {
    let source = s.tensor_where(|it| it.sizes() != [2] && !it.is_dynamic(), &[4]);
    let count: i64 = source.sizes().iter().product();
    let model = if source.sizes().len() == 1 {
        Tensor::shaped(&[2, count / 2], false)
    } else {
        Tensor::shaped(&[count], false)
    };
    let (from, to, sizes) = (source.ty(), model.ty(), list(model.sizes()));
    let op = if s.one_in(4) {
        let ty = format!("tensor<{}xindex>", model.sizes().len());
        let shape = s.value(format!("arith.constant dense<[{sizes}]> : {ty}"));
        format!("tensor.reshape {source}({shape}) : ({from}, {ty}) -> {to}")
    } else if source.sizes().len() == 1 {
        format!("tensor.expand_shape {source} [[0, 1]] output_shape [{sizes}] : {from} into {to}")
    } else {
        format!("tensor.collapse_shape {source} [[0, 1]] : {from} into {to}")
    };
    s.define(&model, op);
}

/// The region of an op that computes each element of something of this rank from another tensor.
fn element_region(s: &mut Scope, rank: usize) -> String {
    let (source, element) = (s.any_tensor(), s.name('%'));
    let (point, arguments) = (s.point(&source), list((0..rank).map(|_| s.name('%') + ": index").collect::<Vec<_>>()));
    format!(
        "{{\n^bb0({arguments}):\n{element} = tensor.extract {source}[{point}] : {}\ntensor.yield {element} : i32\n}}",
        source.ty()
    )
}

pub(super) fn generate(s: &mut Scope) {
    let model = s.any_tensor();
    let (size, region) = (dynamic_size(s, &model), element_region(s, model.sizes().len()));
    s.define(&model, format!("tensor.generate {size} {region} : {}", model.ty()));
}

/// A tensor of one dimension that can be doubled, and the description of its double.
fn half(s: &mut Scope) -> (Tensor, Tensor) {
    let part = s.tensor_where(|it| matches!(it.sizes(), [2 | 4]), &[2]);
    let whole = Tensor::shaped(&[2 * part.sizes()[0]], part.is_dynamic());
    (part, whole)
}

pub(super) fn pad(s: &mut Scope) {
    let (source, model) = half(s);
    let (low, region) = (s.choose(3) as i64, element_region(s, 1));
    let high = source.sizes()[0] - low;
    s.define(
        &model,
        format!("tensor.pad {source} low[{low}] high[{high}] {region} : {} to {}", source.ty(), model.ty()),
    );
}

pub(super) fn concat(s: &mut Scope) {
    let (first, model) = half(s);
    let (second, ty) = (s.like(&first), first.ty());
    s.define(&model, format!("tensor.concat dim(0) {first}, {second} : ({ty}, {ty}) -> {}", model.ty()));
}

/// Fills both halves of an empty tensor.
pub(super) fn assemble(s: &mut Scope) {
    let size = half(s).0.sizes()[0];
    let (part, whole) = (Tensor::shaped(&[size], false), Tensor::shaped(&[2 * size], false));
    let (empty, first, started) = (undefined(s, &whole), s.like(&part), s.named(&whole));
    s.line(format!(
        "{started} = tensor.insert_slice {first} into {empty}[0] [{size}] [1] : {} into {}",
        part.ty(),
        whole.ty()
    ));
    s.statements();
    put(s, &started, &format!("[{size}] [{size}] [1]"), &part);
}

pub(super) fn copy(s: &mut Scope) {
    let source = s.any_tensor();
    let ty = source.ty();
    let op = match s.choose(3) {
        0 => format!("linalg.copy ins({source} : {ty}) outs({} : {ty}) -> {ty}", s.destination(&source)),
        1 => format!("bufferization.alloc_tensor() copy({source}) : {ty}"),
        _ => format!(
            "bufferization.materialize_in_destination {source} in {} : ({ty}, {ty}) -> {ty}",
            undefined(s, &source)
        ),
    };
    s.define(&source, op);
}

pub(super) fn global(s: &mut Scope) {
    const DECLARATION: &str =
        "ml_program.global private mutable @state(dense<[1, 2, 3, 4]> : tensor<4xi32>) : tensor<4xi32>\n";
    if !s.frame.is_sequential {
        return insert(s);
    }
    s.declare(DECLARATION);
    let model = Tensor::shaped(&[4], false);
    s.define(&model, "ml_program.global_load @state : tensor<4xi32>");
    s.statements();
    if !s.one_in(3) {
        let value = s.like(&model);
        s.line(format_args!("ml_program.global_store @state = {value} : tensor<4xi32>"));
    }
}
