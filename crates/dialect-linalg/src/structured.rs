//! What all structured ops have in common: operands, a loop nest and a payload.

use tenbuf_ir::smallvec::{SmallVec, smallvec};
use tenbuf_ir::{AffineMap, Block, DYNAMIC, Ir, Op, Type, Use, Value};

use crate::IteratorType;
use crate::nest::{Loops, Nest};
use crate::payload::Payload;

/// What a kind of structured op means.
#[derive(Clone, Copy)]
pub(crate) struct Meaning {
    pub(crate) loops: Loops,
    pub(crate) payload: Payload,
}

/// The interface that makes an op structured.
pub(crate) trait HasMeaning: Sync {
    fn meaning(&self) -> &Meaning;
}

tenbuf_ir::interface!(HasMeaning);

impl HasMeaning for Meaning {
    fn meaning(&self) -> &Meaning {
        self
    }
}

/// An op that is a perfect loop nest. Each iteration takes one element of every operand, where the operand's
/// indexing map says, runs the payload on them, and stores what that yields in the outputs.
///
/// The op must be verified. Maps and iterators are shared among like ops, so asking costs one table look-up.
#[derive(Clone, Copy)]
pub struct Structured {
    op: Op,
    pub(crate) meaning: &'static Meaning,
}

impl Structured {
    /// `op`, if it is structured.
    pub fn of(ir: &Ir, op: Op) -> Option<Self> {
        op.model::<dyn HasMeaning>(ir).map(|model| Structured { op, meaning: model.meaning() })
    }

    /// `op`, for code that is attached to structured ops alone.
    pub(crate) fn known(ir: &Ir, op: Op) -> Self {
        Self::of(ir, op).expect("only structured ops get here")
    }

    /// The op.
    pub fn op(self) -> Op {
        self.op
    }

    /// The operands that are not written. They come first.
    pub fn inputs(self, ir: &Ir) -> &[Value] {
        &self.op.operands(ir)[self.op.operand_group(ir, 0)]
    }

    /// The destinations.
    pub fn outputs(self, ir: &Ir) -> &[Value] {
        &self.op.operands(ir)[self.op.operand_group(ir, 1)]
    }

    /// Whether `operand` is one of the outputs.
    pub fn is_output(self, ir: &Ir, operand: Use) -> bool {
        operand.position(ir) >= self.inputs(ir).len()
    }

    /// For each operand, the map from loop indices to the element's indices. A scalar's has no results.
    pub fn indexing_maps(self, ir: &Ir) -> &'static [AffineMap] {
        &self.nest(ir).maps
    }

    /// The kind of each loop, outermost first.
    pub fn iterators(self, ir: &Ir) -> &'static [IteratorType] {
        &self.nest(ir).iterators
    }

    /// For each loop, the operand position and dimension that give its extent.
    pub fn loop_bounds(self, ir: &Ir) -> &'static [(usize, usize)] {
        &self.nest(ir).bounds
    }

    /// The extent of each loop; [`DYNAMIC`] where no operand's type gives it.
    pub fn static_extents(self, ir: &Ir) -> SmallVec<[i64; 8]> {
        let nest = self.nest(ir);
        let mut extents: SmallVec<[i64; 8]> = smallvec![DYNAMIC; nest.iterators.len()];
        for (map, ty) in nest.maps.iter().zip(self.op.operand_types(ir)) {
            for (expr, &size) in map.results().iter().zip(shape(ty)) {
                if let Some(dim) = expr.as_dim().filter(|&dim| extents[dim] == DYNAMIC) {
                    extents[dim] = size;
                }
            }
        }
        extents
    }

    /// The payload, with one argument per operand. A named op has none until it is expanded.
    pub fn body(self, ir: &Ir) -> Option<Block> {
        self.op.regions(ir).first()?.entry(ir)
    }

    /// Whether the payload uses the element of `operand`.
    pub fn reads(self, ir: &Ir, operand: Use) -> bool {
        let position = operand.position(ir);
        match self.body(ir) {
            Some(body) => !body.argument(ir, position).is_unused(ir),
            None => self.meaning.payload.reads(position, self.is_output(ir, operand)),
        }
    }

    /// Whether the loops are sure to reach every element of `operand`.
    pub fn covers(self, ir: &Ir, operand: Use) -> bool {
        let map = self.indexing_maps(ir)[operand.position(ir)];
        if map.is_permutation() {
            return true;
        }
        let mut spanned: SmallVec<[bool; 16]> = smallvec![false; map.dims()];
        let is_spanned = map.results().iter().zip(shape(operand.get(ir).ty(ir))).all(|(expr, &size)| {
            let is_only_index = expr.as_constant() == Some(0) && size == 1;
            is_only_index || expr.as_dim().is_some_and(|dim| !std::mem::replace(&mut spanned[dim], true))
        });
        // Any other loop might not run at all.
        is_spanned && self.static_extents(ir).iter().zip(spanned).all(|(&extent, spanned)| spanned || extent > 0)
    }

    /// Whether all loops are parallel and `operand` is indexed by them, in order.
    pub fn is_elementwise(self, ir: &Ir, operand: Use) -> bool {
        let nest = self.nest(ir);
        !nest.iterators.contains(&IteratorType::Reduction) && nest.maps[operand.position(ir)].is_identity()
    }

    fn nest(self, ir: &Ir) -> &'static Nest {
        Nest::of(ir, self).expect("a verified op has a loop nest")
    }
}

/// Whether the loops index into an operand of this type. Any other, a vector too, is one element.
pub(crate) fn is_indexed(ty: Type) -> bool {
    ty.is_tensor() || ty.is_memref()
}

/// The dimensions that an operand's indexing map addresses.
pub(crate) fn shape(ty: Type) -> &'static [i64] {
    if is_indexed(ty) { ty.dims() } else { &[] }
}

/// What the payload sees of an operand.
pub(crate) fn element(ty: Type) -> Type {
    if is_indexed(ty) { ty.element() } else { ty }
}

/// Attaches the models that all structured ops share.
macro_rules! register_models {
    ($($view:ty),*) => {
        tenbuf_ir::register_model!(tenbuf_ir::interfaces::Effects: crate::flow::StructuredEffects => $($view),*);
        tenbuf_ir::register_model!(tenbuf_ir::interfaces::Pattern: crate::fold::simplify => $($view),*);
        tenbuf_ir::register_model!(tenbuf_ir::bufferize::Bufferizable: crate::bufferize::StructuredModel => $($view),*);
        tenbuf_ir::register_model!(tenbuf_dialect_bufferization::Indexing: crate::tensor_passes::LoopNest => $($view),*);
        tenbuf_ir::register_model!(tenbuf_ir::interfaces::Slicing: crate::tensor_passes::LoopNest => $($view),*);
        tenbuf_ir::register_model!(tenbuf_ir::interfaces::Fusion: crate::tensor_passes::LoopNest => $($view),*);
        #[cfg(feature = "eval")]
        tenbuf_ir::register_model!(tenbuf_interp::Eval: crate::eval::NestModel => $($view),*);
    };
}

pub(crate) use register_models;
