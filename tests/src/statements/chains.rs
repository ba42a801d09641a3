//! The shapes that exporters and tilers write, which the tensor passes rewrite.

use super::unusual::long_row;
use crate::{Scope, Tensor};

/// One step of a layer: an op that writes to a new empty tensor, or a pair of reshapes. It gives its result.
fn step(s: &mut Scope, input: &Tensor) -> Tensor {
    let (ty, other) = (input.ty(), s.like(input));
    let mut dest = s.value(format!("tensor.empty() : {ty}"));
    let is_square = input.sizes() == [2, 2];
    let op = match s.choose(6) {
        0 if is_square => format!("linalg.transpose ins({input} : {ty}) outs({dest} : {ty}) permutation = [1, 0]"),
        1 if is_square => {
            let start = s.scalar();
            dest = s.value(format!("linalg.fill ins({start} : i32) outs({dest} : {ty}) -> {ty}"));
            format!("linalg.matmul ins({input}, {other} : {ty}, {ty}) outs({dest} : {ty}) -> {ty}")
        }
        2 if is_square => {
            let flat = s.value(format!("tensor.collapse_shape {input} [[0, 1]] : {ty} into tensor<4xi32>"));
            format!("tensor.expand_shape {flat} [[0, 1]] output_shape [2, 2] : tensor<4xi32> into {ty}")
        }
        3 => format!("linalg.copy ins({input} : {ty}) outs({dest} : {ty}) -> {ty}"),
        _ => format!("linalg.sub ins({input}, {other} : {ty}, {ty}) outs({dest} : {ty}) -> {ty}"),
    };
    // Most steps have no user but the next one.
    if s.one_in(4) {
        return s.define(input, op);
    }
    let result = s.named(input);
    s.line(format_args!("{result} = {op}"));
    result
}

fn steps(s: &mut Scope, mut tensor: Tensor) -> Tensor {
    for _ in 0..=s.choose(3) {
        tensor = step(s, &tensor);
    }
    tensor
}

pub(super) fn layers(s: &mut Scope) {
    let input = s.like(&Tensor::shaped(&[2, 2], false));
    let output = steps(s, input);
    if s.one_in(2) {
        return s.offer(&[output]);
    }
    let (whole, column) = (s.like(&Tensor::shaped(&[2, 4], false)), s.index(3));
    let types = format!("{} into {}", output.ty(), whole.ty());
    s.define(&whole, format!("tensor.insert_slice {output} into {whole}[0, {column}] [2, 2] [1, 1] : {types}"));
}

/// A loop over the tiles of a tensor. It takes each from the tensor that it carries, or from the initial one.
pub(super) fn tiled_loop(s: &mut Scope) {
    let init = long_row(s);
    let (ty, size, part) = (init.ty(), init.sizes()[0], Tensor::shaped(&[2], false));
    let (stride, is_partial) = (if s.one_in(4) { 1 } else { 2 }, s.one_in(3));
    let [zero, end, stride] = [0, size - 1, stride].map(|value| s.constant(value));
    let (counter, carried, result) = (s.name('%'), s.named(&init), s.named(&init));
    s.line(format_args!(
        "{result} = scf.for {counter} = {zero} to {end} step {stride} iter_args({carried} = {init}) -> {ty} {{"
    ));
    s.nested(|s| {
        let source = if s.one_in(2) { &init } else { &carried };
        let updated = if is_partial {
            partial_tile(s, source, &counter)
        } else {
            let tile =
                s.define(&part, format!("tensor.extract_slice {source}[{counter}] [2] [1] : {ty} to {}", part.ty()));
            let tile_type = part.ty();
            let other = steps(s, tile.clone());
            let sum = s.value(format!(
                "linalg.add ins({other}, {tile} : {tile_type}, {tile_type}) outs({tile} : {tile_type}) -> {tile_type}"
            ));
            (sum, "2".into(), tile_type)
        };
        let (tile, size, tile_type) = updated;
        let next = s.value(format!(
            "tensor.insert_slice {tile} into {carried}[{counter}] [{size}] [1] : {tile_type} into {ty}"
        ));
        s.line(format_args!("scf.yield {next} : {ty}"));
    });
    s.line("}");
    s.offer(&[result]);
}

/// Updates a tile whose size has a bound, by way of a temporary. It gives the tile, its size and its type.
fn partial_tile(s: &mut Scope, source: &Tensor, counter: &str) -> (String, String, String) {
    const TILE: &str = "tensor<?xi32>";
    let last = source.sizes()[0] - 1;
    let size = s.value(format!("affine.min affine_map<(i) -> ({last} - i, 2)>({counter})"));
    let tile = s.value(format!("tensor.extract_slice {source}[{counter}] [{size}] [1] : {} to {TILE}", source.ty()));
    let (scalar, empty) = (s.scalar(), s.value(format!("tensor.empty({size}) : {TILE}")));
    let filled = s.value(format!("linalg.fill ins({scalar} : i32) outs({empty} : {TILE}) -> {TILE}"));
    let product = s.value(format!("linalg.mul ins({filled}, {tile} : {TILE}, {TILE}) outs({tile} : {TILE}) -> {TILE}"));
    (product, size, TILE.into())
}

/// A loop that computes each of its tensors anew, or hands them on in another order, as a stencil's does.
pub(super) fn stepping_loop(s: &mut Scope) {
    let model = Tensor::shaped(&[2, 2], false);
    let (ty, trips, zero, one) = (model.ty(), s.index(4), s.constant(0), s.constant(1));
    let [first, second] = [(); 2].map(|()| if s.one_in(3) { s.like(&model) } else { s.fresh(model.sizes()) });
    let [old, spare, last, other] = [(); 4].map(|()| s.named(&model));
    let (counter, carried) = (s.name('%'), format!("iter_args({old} = {first}, {spare} = {second})"));
    s.line(format_args!(
        "{last}, {other} = scf.for {counter} = {zero} to {trips} step {one} {carried} -> ({ty}, {ty}) {{"
    ));
    s.nested(|s| {
        let new = match s.one_in(2) {
            true => steps(s, old.clone()),
            false => s.define(
                &model,
                format!("linalg.transpose ins({old} : {ty}) outs({spare} : {ty}) permutation = [1, 0]"),
            ),
        };
        let kept = if s.one_in(3) { &spare } else { &old };
        s.line(format_args!("scf.yield {new}, {kept} : {ty}, {ty}"));
    });
    s.line("}");
    s.offer(&[other, last]);
}
