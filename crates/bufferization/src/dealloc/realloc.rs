//! `--expand-realloc`: a `memref.realloc` becomes a new buffer if it grows, and a view of the old one if not.

use tenbuf_dialect_arith::{self as arith, Predicate};
use tenbuf_dialect_memref::{self as memref, Realloc};
use tenbuf_dialect_scf as scf;
use tenbuf_ir::{Builder, Ir, Mixed, Op, Window};

/// Expands every realloc under `root`. The old buffer is freed only with `emit_deallocs`.
pub(super) fn expand(ir: &mut Ir, root: Op, emit_deallocs: bool) {
    for op in root.walk(ir).filter_map(|op| op.cast::<Realloc>(ir)).collect::<Vec<_>>() {
        let (source, dynamic_size, ty) = (op.source(ir), op.dynamic_result_size(ir), op.result(ir).ty(ir));
        let alignment = op.0.attr(ir, "alignment").and_then(|alignment| alignment.as_int());
        let b = &mut Builder::before(ir, op.0);
        let (old, new) = (memref::size(b, source, 0), dynamic_size.map_or(Mixed::Static(ty.dims()[0]), Mixed::Dynamic));
        let [old_size, new_size] =
            [old, new].map(|size| size.value().unwrap_or_else(|| arith::index(b, size.or_dynamic())));
        let grows = arith::cmpi(b, Predicate::Ult, old_size, new_size);
        let (zero, one) = (Mixed::Static(0), Mixed::Static(1));
        let shrink = |b: &mut Builder| vec![memref::reinterpret_cast(b, source, ty, zero, &[new], &[one])];
        // The copy into a smaller static buffer would not verify, though it never runs.
        if matches!((old, new), (Mixed::Static(old), Mixed::Static(new)) if old > new) {
            let view = shrink(b);
            b.replace(op.0, &view);
            continue;
        }
        let grow = |b: &mut Builder| {
            let grown = memref::alloc(b, ty, dynamic_size.as_slice(), alignment);
            let front = memref::subview(b, grown, &Window::contiguous(&[zero], &[old]), &[old.or_dynamic()]);
            memref::copy(b, source, front);
            if emit_deallocs {
                memref::dealloc(b, source);
            }
            vec![grown]
        };
        let result = scf::if_else(b, grows, &[ty], grow, shrink).result(b, 0);
        b.replace(op.0, &[result]);
    }
}
