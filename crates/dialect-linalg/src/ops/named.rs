//! The structured ops whose loops and payload follow from their name.
//!
//! A row gives an op's view, name, [`Loops`](crate::nest::Loops) and [`Payload`](crate::payload::Payload).

use tenbuf_ir::decl::*;
use tenbuf_ir::register_model;

use super::{CONTAINER, syntax};
use crate::attrs::{MapsAttr, StepsAttr};
use crate::nest::Loops::{self, Einsum, Pointwise};
use crate::payload::Payload::{self, Apply, ApplyKind, Convert, MultiplyAdd, Pool, Quantized, Random};
use crate::structured::{HasMeaning, Meaning};
use crate::{ElementwiseKind as Kind, TypeFn, payload, verify};

/// Declares ops that share their attributes and custom form, and attaches the models of structured ops.
macro_rules! named {
    ($attrs:tt, $parse:expr, $print:expr, [$($view:ident = $name:literal: $loops:expr, $payload:expr;)*]) => {
        $(named!(@one $attrs, $parse, $print, $view, $name);)*
        $(register_model!(HasMeaning: Meaning { loops: $loops, payload: $payload } => $view);)*
        crate::structured::register_models!($($view),*);
    };
    (@one { $($attrs:tt)* }, $parse:expr, $print:expr, $view:ident, $name:literal) => {
        op! {
            #[doc = concat!("`", $name, "`. [`Structured`](crate::Structured) gives its loops.")]
            pub struct $view = $name {
                operands: { inputs: [Any], outputs: [CONTAINER] },
                results: { result_tensors: [RankedTensor] },
                $($attrs)*
                traits: [DestinationStyle("outputs")],
                parse: $parse,
                print: $print,
                verify: verify::structured,
                finish: payload::finish,
                expand: payload::expand,
            }
        }
    };
}

named! {
    {},
    syntax::parse_named, syntax::print_named,
    [
        Fill = "linalg.fill": Pointwise, Payload::Forward;
        FillRng2D = "linalg.fill_rng_2d": Einsum("mn: ,,,mn"), Random;
        Exp = "linalg.exp": Pointwise, Apply(Kind::Exp);
        Log = "linalg.log": Pointwise, Apply(Kind::Log);
        Abs = "linalg.abs": Pointwise, Apply(Kind::Abs);
        Ceil = "linalg.ceil": Pointwise, Apply(Kind::Ceil);
        Floor = "linalg.floor": Pointwise, Apply(Kind::Floor);
        NegF = "linalg.negf": Pointwise, Apply(Kind::NegF);
        Reciprocal = "linalg.reciprocal": Pointwise, Apply(Kind::Reciprocal);
        Round = "linalg.round": Pointwise, Apply(Kind::Round);
        Sqrt = "linalg.sqrt": Pointwise, Apply(Kind::Sqrt);
        Rsqrt = "linalg.rsqrt": Pointwise, Apply(Kind::Rsqrt);
        Square = "linalg.square": Pointwise, Apply(Kind::Square);
        Tanh = "linalg.tanh": Pointwise, Apply(Kind::Tanh);
        Erf = "linalg.erf": Pointwise, Apply(Kind::Erf);
        Add = "linalg.add": Pointwise, Apply(Kind::Add);
        Sub = "linalg.sub": Pointwise, Apply(Kind::Sub);
        Mul = "linalg.mul": Pointwise, Apply(Kind::Mul);
        Div = "linalg.div": Pointwise, Apply(Kind::Div);
        DivUnsigned = "linalg.div_unsigned": Pointwise, Apply(Kind::DivUnsigned);
        Max = "linalg.max": Pointwise, Apply(Kind::MaxSigned);
        Min = "linalg.min": Pointwise, Apply(Kind::MinSigned);
        PowF = "linalg.powf": Pointwise, Apply(Kind::PowF);
        Select = "linalg.select": Pointwise, Apply(Kind::Select);
        QuantizedMatmul = "linalg.quantized_matmul": Einsum("mnk: mk,kn,mn"), Quantized;
        QuantizedBatchMatmul = "linalg.quantized_batch_matmul": Einsum("bmnk: bmk,bkn,bmn"), Quantized;
        Mmt4D = "linalg.mmt4d": Einsum("mnkxyz: mkxz,nkyz,mnxy"), MultiplyAdd;
        BatchMmt4D = "linalg.batch_mmt4d": Einsum("bmnkxyz: bmkxz,bnkyz,bmnxy"), MultiplyAdd;
        Matvec = "linalg.matvec": Einsum("mk: mk,k,m"), MultiplyAdd;
        Vecmat = "linalg.vecmat": Einsum("nk: k,kn,n"), MultiplyAdd;
        BatchMatvec = "linalg.batch_matvec": Einsum("bmk: bmk,bk,bm"), MultiplyAdd;
        BatchVecmat = "linalg.batch_vecmat": Einsum("bnk: bk,bkn,bn"), MultiplyAdd;
        Dot = "linalg.dot": Einsum("k: k,k,"), MultiplyAdd;
        Conv1D = "linalg.conv_1d": Einsum("wW: w,W,w"), MultiplyAdd;
        Conv2D = "linalg.conv_2d": Einsum("hwHW: hw,HW,hw"), MultiplyAdd;
        Conv3D = "linalg.conv_3d": Einsum("dhwDHW: dhw,DHW,dhw"), MultiplyAdd;
    ]
}

named! {
    { optional: { strides: StepsAttr, dilations: StepsAttr }, },
    syntax::parse_named, syntax::print_named,
    [
        Conv1DNwcWcf = "linalg.conv_1d_nwc_wcf": Einsum("nwfWc: nwc,Wcf,nwf"), MultiplyAdd;
        Conv1DNcwFcw = "linalg.conv_1d_ncw_fcw": Einsum("nfwcW: ncw,fcW,nfw"), MultiplyAdd;
        Conv2DNhwcHwcf = "linalg.conv_2d_nhwc_hwcf": Einsum("nhwfHWc: nhwc,HWcf,nhwf"), MultiplyAdd;
        Conv2DNhwcHwcfQ = "linalg.conv_2d_nhwc_hwcf_q": Einsum("nhwfHWc: nhwc,HWcf,nhwf"), Quantized;
        Conv2DNhwcFhwc = "linalg.conv_2d_nhwc_fhwc": Einsum("nhwfHWc: nhwc,fHWc,nhwf"), MultiplyAdd;
        Conv2DNhwcFhwcQ = "linalg.conv_2d_nhwc_fhwc_q": Einsum("nhwfHWc: nhwc,fHWc,nhwf"), Quantized;
        Conv2DNchwFchw = "linalg.conv_2d_nchw_fchw": Einsum("nfhwcHW: nchw,fcHW,nfhw"), MultiplyAdd;
        Conv2DNchwFchwQ = "linalg.conv_2d_nchw_fchw_q": Einsum("nfhwcHW: nchw,fcHW,nfhw"), Quantized;
        Conv2DNgchwFgchw = "linalg.conv_2d_ngchw_fgchw": Einsum("ngfhwcHW: ngchw,fgcHW,ngfhw"), MultiplyAdd;
        Conv2DNgchwGfchw = "linalg.conv_2d_ngchw_gfchw": Einsum("ngfhwcHW: ngchw,gfcHW,ngfhw"), MultiplyAdd;
        Conv2DNgchwGfchwQ = "linalg.conv_2d_ngchw_gfchw_q": Einsum("ngfhwcHW: ngchw,gfcHW,ngfhw"), Quantized;
        Conv2DNhwgcGfhwc = "linalg.conv_2d_nhwgc_gfhwc": Einsum("nhwgfHWc: nhwgc,gfHWc,nhwgf"), MultiplyAdd;
        Conv2DNhwgcGfhwcQ = "linalg.conv_2d_nhwgc_gfhwc_q": Einsum("nhwgfHWc: nhwgc,gfHWc,nhwgf"), Quantized;
        Conv3DNdhwcDhwcf = "linalg.conv_3d_ndhwc_dhwcf": Einsum("ndhwfDHWc: ndhwc,DHWcf,ndhwf"), MultiplyAdd;
        Conv3DNdhwcDhwcfQ = "linalg.conv_3d_ndhwc_dhwcf_q": Einsum("ndhwfDHWc: ndhwc,DHWcf,ndhwf"), Quantized;
        Conv3DNcdhwFcdhw = "linalg.conv_3d_ncdhw_fcdhw": Einsum("nfdhwcDHW: ncdhw,fcDHW,nfdhw"), MultiplyAdd;
        DepthwiseConv1DNwcWc = "linalg.depthwise_conv_1d_nwc_wc": Einsum("nwcW: nwc,Wc,nwc"), MultiplyAdd;
        DepthwiseConv1DNcwCw = "linalg.depthwise_conv_1d_ncw_cw": Einsum("nwcW: ncw,cW,ncw"), MultiplyAdd;
        DepthwiseConv1DNwcWcm = "linalg.depthwise_conv_1d_nwc_wcm": Einsum("nwcmW: nwc,Wcm,nwcm"), MultiplyAdd;
        DepthwiseConv2DNhwcHwc = "linalg.depthwise_conv_2d_nhwc_hwc": Einsum("nhwcHW: nhwc,HWc,nhwc"), MultiplyAdd;
        DepthwiseConv2DNhwcHwcQ = "linalg.depthwise_conv_2d_nhwc_hwc_q": Einsum("nhwcHW: nhwc,HWc,nhwc"), Quantized;
        DepthwiseConv2DNchwChw = "linalg.depthwise_conv_2d_nchw_chw": Einsum("nhwcHW: nchw,cHW,nchw"), MultiplyAdd;
        DepthwiseConv2DNhwcHwcm = "linalg.depthwise_conv_2d_nhwc_hwcm": Einsum("nhwcmHW: nhwc,HWcm,nhwcm"), MultiplyAdd;
        DepthwiseConv2DNhwcHwcmQ = "linalg.depthwise_conv_2d_nhwc_hwcm_q": Einsum("nhwcmHW: nhwc,HWcm,nhwcm"), Quantized;
        DepthwiseConv3DNdhwcDhwc = "linalg.depthwise_conv_3d_ndhwc_dhwc": Einsum("ndhwDHWc: ndhwc,DHWc,ndhwc"), MultiplyAdd;
        DepthwiseConv3DNcdhwCdhw = "linalg.depthwise_conv_3d_ncdhw_cdhw": Einsum("ndhwDHWc: ncdhw,cDHW,ncdhw"), MultiplyAdd;
        DepthwiseConv3DNdhwcDhwcm = "linalg.depthwise_conv_3d_ndhwc_dhwcm": Einsum("ndhwmDHWc: ndhwc,DHWcm,ndhwcm"), MultiplyAdd;
        PoolingNwcSum = "linalg.pooling_nwc_sum": Einsum("nwcW: nwc,W,nwc"), Pool(Kind::Add);
        PoolingNwcMax = "linalg.pooling_nwc_max": Einsum("nwcW: nwc,W,nwc"), Pool(Kind::MaxSigned);
        PoolingNwcMaxUnsigned = "linalg.pooling_nwc_max_unsigned": Einsum("nwcW: nwc,W,nwc"), Pool(Kind::MaxUnsigned);
        PoolingNwcMin = "linalg.pooling_nwc_min": Einsum("nwcW: nwc,W,nwc"), Pool(Kind::MinSigned);
        PoolingNwcMinUnsigned = "linalg.pooling_nwc_min_unsigned": Einsum("nwcW: nwc,W,nwc"), Pool(Kind::MinUnsigned);
        PoolingNcwSum = "linalg.pooling_ncw_sum": Einsum("ncwW: ncw,W,ncw"), Pool(Kind::Add);
        PoolingNcwMax = "linalg.pooling_ncw_max": Einsum("ncwW: ncw,W,ncw"), Pool(Kind::MaxSigned);
        PoolingNhwcSum = "linalg.pooling_nhwc_sum": Einsum("nhwcHW: nhwc,HW,nhwc"), Pool(Kind::Add);
        PoolingNhwcMax = "linalg.pooling_nhwc_max": Einsum("nhwcHW: nhwc,HW,nhwc"), Pool(Kind::MaxSigned);
        PoolingNhwcMaxUnsigned = "linalg.pooling_nhwc_max_unsigned": Einsum("nhwcHW: nhwc,HW,nhwc"), Pool(Kind::MaxUnsigned);
        PoolingNhwcMin = "linalg.pooling_nhwc_min": Einsum("nhwcHW: nhwc,HW,nhwc"), Pool(Kind::MinSigned);
        PoolingNhwcMinUnsigned = "linalg.pooling_nhwc_min_unsigned": Einsum("nhwcHW: nhwc,HW,nhwc"), Pool(Kind::MinUnsigned);
        PoolingNchwSum = "linalg.pooling_nchw_sum": Einsum("nchwHW: nchw,HW,nchw"), Pool(Kind::Add);
        PoolingNchwMax = "linalg.pooling_nchw_max": Einsum("nchwHW: nchw,HW,nchw"), Pool(Kind::MaxSigned);
        PoolingNdhwcSum = "linalg.pooling_ndhwc_sum": Einsum("ndhwcDHW: ndhwc,DHW,ndhwc"), Pool(Kind::Add);
        PoolingNdhwcMax = "linalg.pooling_ndhwc_max": Einsum("ndhwcDHW: ndhwc,DHW,ndhwc"), Pool(Kind::MaxSigned);
        PoolingNdhwcMin = "linalg.pooling_ndhwc_min": Einsum("ndhwcDHW: ndhwc,DHW,ndhwc"), Pool(Kind::MinSigned);
    ]
}

named! {
    { optional: { cast: TypeFn }, },
    syntax::parse_named, syntax::print_named,
    [Copy = "linalg.copy": Pointwise, Convert;]
}

named! {
    { attrs: { kind: Kind }, optional: { indexing_maps: MapsAttr }, },
    syntax::parse_elementwise, syntax::print_elementwise,
    [Elementwise = "linalg.elementwise": Loops::Elementwise, ApplyKind;]
}

named! {
    { attrs: { indexing_maps: MapsAttr }, optional: { cast: TypeFn }, },
    syntax::parse_with_maps, syntax::print_with_maps,
    [Contract = "linalg.contract": Loops::Contraction, MultiplyAdd;]
}

named! {
    {
        optional: {
            cast: TypeFn,
            indexing_maps: MapsAttr =
                "[affine_map<(m,n,k) -> (m,k)>, affine_map<(m,n,k) -> (k,n)>, affine_map<(m,n,k) -> (m,n)>]",
        },
    },
    syntax::parse_with_maps, syntax::print_with_maps,
    [Matmul = "linalg.matmul": Einsum("mnk: mk,kn,mn"), MultiplyAdd;]
}

named! {
    {
        optional: {
            cast: TypeFn,
            indexing_maps: MapsAttr =
                "[affine_map<(b,m,n,k) -> (b,m,k)>, affine_map<(b,m,n,k) -> (b,k,n)>, affine_map<(b,m,n,k) -> (b,m,n)>]",
        },
    },
    syntax::parse_with_maps, syntax::print_with_maps,
    [BatchMatmul = "linalg.batch_matmul": Einsum("bmnk: bmk,bkn,bmn"), MultiplyAdd;]
}

named! {
    {
        optional: {
            cast: TypeFn,
            indexing_maps: MapsAttr =
                "[affine_map<(b,m,n,k) -> (b,m,k)>, affine_map<(b,m,n,k) -> (b,k,n)>, affine_map<(b,m,n,k) -> (m,n)>]",
        },
    },
    syntax::parse_with_maps, syntax::print_with_maps,
    [BatchReduceMatmul = "linalg.batch_reduce_matmul": Einsum("bmnk: bmk,bkn,mn"), MultiplyAdd;]
}

op! {
    /// Copies the input, whose dimension `permutation[i]` becomes the output's dimension `i`.
    pub struct Transpose = "linalg.transpose" {
        operands: { inputs: CONTAINER, outputs: CONTAINER },
        results: { result: [RankedTensor] },
        attrs: { permutation: DenseI64ArrayAttr },
        traits: [DestinationStyle("outputs"), Named("transposed")],
        parse: |p, state| syntax::parse_with_implied_results(p, state, Some("permutation")),
        print: |p, op| syntax::print_with_implied_results(p, op, Some("permutation")),
        verify: verify::structured,
        finish: payload::finish,
        expand: payload::expand_move,
    }

    /// Repeats the input along the output's `dimensions`.
    pub struct Broadcast = "linalg.broadcast" {
        operands: { inputs: CONTAINER, outputs: CONTAINER },
        results: { result: [RankedTensor] },
        attrs: { dimensions: DenseI64ArrayAttr },
        traits: [DestinationStyle("outputs"), Named("broadcasted")],
        parse: |p, state| syntax::parse_with_implied_results(p, state, Some("dimensions")),
        print: |p, op| syntax::print_with_implied_results(p, op, Some("dimensions")),
        verify: verify::structured,
        finish: payload::finish,
        expand: payload::expand_move,
    }
}

register_model!(HasMeaning: Meaning { loops: Loops::Transpose, payload: Payload::Forward } => Transpose);
register_model!(HasMeaning: Meaning { loops: Loops::Broadcast, payload: Payload::Forward } => Broadcast);
crate::structured::register_models!(Transpose, Broadcast);
