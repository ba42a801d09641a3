//! `--expand-ambiguous-subviews`: a subview that drops one dimension of size one and keeps another becomes a subview
//! of full rank and a `memref.reinterpret_cast`.
//!
//! **Upstream** guesses from the strides which dimension is dropped. MLIR 22's lowering often guesses wrong, and then
//! fails or crashes.

use tenbuf_dialect_memref::{self as memref, shape};
use tenbuf_ir::pass::{Pass, PassContext};
use tenbuf_ir::{Builder, DYNAMIC, Ir, Mixed, Op, Result, Value, Window};

pub(super) struct ExpandAmbiguousSubviews;

impl Pass for ExpandAmbiguousSubviews {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let is_ambiguous = |op: &Op| {
            let kept = || op.result(ir, 0).ty(ir).dims();
            op.is::<memref::SubView>(ir) && kept().contains(&1) && kept().len() < op.operand(ir, 0).ty(ir).dims().len()
        };
        let subviews: Vec<Op> = roots.iter().flat_map(|root| root.walk(ir)).filter(is_ambiguous).collect();
        let expanded = subviews.into_iter().filter_map(|op| expand(&mut Builder::before(ir, op), op)).count();
        cx.count("expanded", expanded as u64);
        Ok(())
    }
}

fn expand(b: &mut Builder, op: Op) -> Option<()> {
    let (source, ty, window) = (op.operand(b, 0), op.result(b, 0).ty(b), Window::of(b, op));
    let (extents, (strides, offset)) = (shape::statics(&window.sizes), ty.strides_and_offset()?);
    let (kept, full_type) =
        (shape::kept_dims(&extents, ty.dims())?, memref::subview_type(source.ty(b), &window, &extents)?);
    let full = memref::subview_as(b, source, &window, full_type);
    let place = memref::extract_strided_metadata(b, full);
    let choose = |known: i64, value: Value| if known == DYNAMIC { Mixed::Dynamic(value) } else { Mixed::Static(known) };
    let sizes: Vec<Mixed> = kept.iter().map(|&dimension| window.sizes[dimension]).collect();
    let strides: Vec<Mixed> =
        kept.iter().zip(&strides).map(|(&at, &known)| choose(known, place.strides(b)[at])).collect();
    let (base, offset) = (place.base_buffer(b), choose(offset, place.offset(b)));
    let view = memref::reinterpret_cast(b, base, ty, offset, &sizes, &strides);
    b.replace(op, &[view]);
    Some(())
}
