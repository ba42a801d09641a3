//! Every named linalg op.

use super::unusual::{converted, long_row, tensor_type};
use crate::scope::list;
use crate::{Scope, Tensor};

const UNARY_FLOAT: &str = "exp log abs ceil floor negf reciprocal round sqrt rsqrt square tanh erf softmax";
const BINARY_FLOAT: &str = "div powf";
const BINARY_INTEGER: &str = "add sub mul max min div_unsigned select elementwise";

/// The ops that reduce, by the ranks of their two inputs and their output. A quantized one takes two zero points too.
const REDUCTIONS: &[([usize; 3], &str)] = &[
    ([1, 1, 0], "dot"),
    ([1, 1, 1], "conv_1d contract"),
    ([2, 1, 1], "matvec"),
    ([1, 2, 1], "vecmat"),
    ([2, 2, 2], "conv_2d quantized_matmul"),
    ([3, 2, 2], "batch_matvec"),
    ([2, 3, 2], "batch_vecmat"),
    ([3, 3, 2], "batch_reduce_matmul"),
    ([3, 3, 3], "batch_matmul quantized_batch_matmul conv_3d conv_1d_nwc_wcf conv_1d_ncw_fcw"),
    ([3, 2, 3], "depthwise_conv_1d_nwc_wc depthwise_conv_1d_ncw_cw"),
    ([3, 3, 4], "depthwise_conv_1d_nwc_wcm"),
    ([3, 1, 3], "pooling_nwc_sum pooling_nwc_max pooling_nwc_max_unsigned pooling_nwc_min pooling_nwc_min_unsigned"),
    ([3, 1, 3], "pooling_ncw_sum pooling_ncw_max"),
    ([4, 4, 4], "mmt4d conv_2d_nhwc_hwcf conv_2d_nhwc_hwcf_q conv_2d_nhwc_fhwc conv_2d_nhwc_fhwc_q"),
    ([4, 4, 4], "conv_2d_nchw_fchw conv_2d_nchw_fchw_q"),
    ([4, 3, 4], "depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwc_q depthwise_conv_2d_nchw_chw"),
    ([4, 4, 5], "depthwise_conv_2d_nhwc_hwcm depthwise_conv_2d_nhwc_hwcm_q"),
    ([4, 2, 4], "pooling_nhwc_sum pooling_nhwc_max pooling_nhwc_max_unsigned pooling_nhwc_min"),
    ([4, 2, 4], "pooling_nhwc_min_unsigned pooling_nchw_sum pooling_nchw_max"),
    ([5, 5, 5], "batch_mmt4d conv_2d_ngchw_fgchw conv_2d_ngchw_gfchw conv_2d_ngchw_gfchw_q conv_2d_nhwgc_gfhwc"),
    ([5, 5, 5], "conv_2d_nhwgc_gfhwc_q conv_3d_ndhwc_dhwcf conv_3d_ndhwc_dhwcf_q conv_3d_ncdhw_fcdhw"),
    ([5, 4, 5], "depthwise_conv_3d_ndhwc_dhwc depthwise_conv_3d_ncdhw_cdhw"),
    ([5, 5, 6], "depthwise_conv_3d_ndhwc_dhwcm"),
    ([5, 3, 5], "pooling_ndhwc_sum pooling_ndhwc_max pooling_ndhwc_min"),
];

fn one_of(s: &mut Scope, names: &'static str) -> &'static str {
    let names: Vec<_> = names.split(' ').collect();
    names[s.choose(names.len())]
}

pub(super) fn integer_elementwise(s: &mut Scope) {
    let first = s.tensor_where(|it| !it.is_dynamic(), &[4]);
    let (second, dest, ty) = (s.like(&first), s.destination(&first), first.ty());
    let head = match one_of(s, BINARY_INTEGER) {
        "div_unsigned" => {
            let divisor = s.value(format!("arith.constant dense<3> : {ty}"));
            format!("div_unsigned ins({first}, {divisor} : {ty}, {ty})")
        }
        "select" => {
            let (flag, flags_type) = (s.flag(), tensor_type(first.sizes(), "i1"));
            let flags = s.value(format!("tensor.splat {flag} : {flags_type}"));
            format!("select ins({flags}, {first}, {second} : {flags_type}, {ty}, {ty})")
        }
        "elementwise" => format!("elementwise kind=#linalg.elementwise_kind<sub> ins({first}, {second} : {ty}, {ty})"),
        name => format!("{name} ins({first}, {second} : {ty}, {ty})"),
    };
    s.define(&dest, format!("linalg.{head} outs({dest} : {ty}) -> {ty}"));
}

pub(super) fn float_elementwise(s: &mut Scope) {
    let source = s.like(&Tensor::shaped(&[2, 2], false));
    let ty = tensor_type(source.sizes(), "f32");
    let conversion = converted(s, &source.to_string(), source.sizes(), "arith.sitofp", ["i32", "f32"]);
    let input = s.value(conversion);
    let dest = if s.one_in(2) { input.clone() } else { s.value(format!("tensor.empty() : {ty}")) };
    let head = match s.choose(8) {
        0 => format!("{} ins({input}, {input} : {ty}, {ty})", one_of(s, BINARY_FLOAT)),
        1 => {
            let (bound, seed) = (s.value("arith.constant 8.0 : f64"), s.scalar());
            let zero = s.value("arith.constant 0.0 : f64");
            format!("fill_rng_2d ins({zero}, {bound}, {seed} : f64, f64, i32)")
        }
        _ => match one_of(s, UNARY_FLOAT) {
            "softmax" => format!("softmax dimension(1) ins({input} : {ty})"),
            name => format!("{name} ins({input} : {ty})"),
        },
    };
    let output = s.value(format!("linalg.{head} outs({dest} : {ty}) -> {ty}"));
    let conversion = converted(s, &output, source.sizes(), "arith.bitcast", ["f32", "i32"]);
    s.define(&source, conversion);
}

/// The type of a tensor of one element and of `rank`.
fn unit_type(rank: usize) -> String {
    tensor_type(&vec![1; rank], "i32")
}

/// A view of the element `at` of `row`, as a tensor of `rank`.
fn unit_view(s: &mut Scope, row: &Tensor, at: &str, rank: usize) -> String {
    let view = s.value(format!("tensor.extract_slice {row}[{at}] [1] [1] : {} to tensor<i32>", row.ty()));
    if rank == 0 {
        return view;
    }
    let sizes = list(vec![1; rank]);
    s.value(format!("tensor.expand_shape {view} [] output_shape [{sizes}] : tensor<i32> into {}", unit_type(rank)))
}

/// A contraction, convolution or pooling on views of single elements, where any indexing is in bounds.
pub(super) fn reduction(s: &mut Scope) {
    let (ranks, names) = REDUCTIONS[s.choose(REDUCTIONS.len())];
    let name = one_of(s, names);
    let [left, right, (output, dest, at)] = ranks.map(|rank| {
        let (row, at) = (long_row(s), s.index(4));
        (unit_view(s, &row, &at, rank), row, at)
    });
    let [left_type, right_type, ty] = ranks.map(unit_type);
    let (mut inputs, mut types) = (vec![left.0, right.0], vec![left_type, right_type]);
    if name.starts_with("quantized") || name.ends_with("_q") {
        inputs.extend([s.scalar(), s.scalar()]);
        types.extend(["i32".into(), "i32".into()]);
    }
    let maps = match name {
        "contract" => {
            "indexing_maps = [affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>]"
        }
        _ => "",
    };
    let inputs = format!("{} : {}", list(inputs), list(types));
    let mut result = s.value(format!("linalg.{name} {maps} ins({inputs}) outs({output} : {ty}) -> {ty}"));
    if ranks[2] > 0 {
        result = s.value(format!("tensor.collapse_shape {result} [] : {ty} into tensor<i32>"));
    }
    s.define(&dest, format!("tensor.insert_slice {result} into {dest}[{at}] [1] [1] : tensor<i32> into {}", dest.ty()));
}
