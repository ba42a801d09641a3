//! `--expand-realloc`: a `memref.realloc` becomes a new buffer if it grows, and a view of the old one if not.
//!
//! Before deallocation it is expanded without a free, and ownership decides when the old buffer goes. A program that
//! frees the last buffer of such a chain would then free one of several, and leak the others. So under `adopt-frees`
//! deallocation takes over the whole chain, and those frees are removed. A chain that starts at an allocation which the
//! program has taken upon itself stays the program's, with all its frees.

use hashbrown::HashSet;
use petgraph::unionfind::UnionFind;
use tenbuf_buffers::{Facts, Kind, Kinds, Origins};
use tenbuf_dialect_arith::{self as arith, Predicate};
use tenbuf_dialect_bufferization::MANUAL_DEALLOCATION;
use tenbuf_dialect_memref::{self as memref, Realloc};
use tenbuf_dialect_scf as scf;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::pass::{Pass, PassContext};
use tenbuf_ir::{Attr, Builder, Ir, Mixed, Op, Result, Window};

pub(super) struct ExpandRealloc {
    pub emit_deallocs: bool,
    pub adopt_frees: bool,
}

/// Who frees the buffers of a realloc.
#[derive(Clone, Copy, PartialEq)]
enum Frees {
    /// A later pass frees the old buffer and the new one.
    Neither,
    /// The expansion frees the old buffer.
    Old,
    /// The expansion frees the old buffer, and marks the new one as the program's to free.
    OldAndMarksNew,
}

impl Pass for ExpandRealloc {
    fn run(&self, ir: &mut Ir, roots: &[Op], _: &mut PassContext) -> Result<()> {
        let all = roots.iter().flat_map(|root| root.walk(ir));
        let reallocs: Vec<Realloc> = all.filter_map(|op| op.cast::<Realloc>(ir)).collect();
        let mut manual = HashSet::new();
        if self.adopt_frees {
            let mut origins = Origins::default();
            let mut seen = HashSet::new();
            for realloc in &reallocs {
                if let Some(function) = Function::around(ir, realloc.0).filter(|&function| seen.insert(function)) {
                    origins.trace(ir, function, &|_| false);
                    manual.extend(adopt_frees(ir, &origins));
                }
            }
        }
        for realloc in reallocs {
            let usual = if self.emit_deallocs { Frees::Old } else { Frees::Neither };
            expand(ir, realloc, if manual.contains(&realloc.0) { Frees::OldAndMarksNew } else { usual });
        }
        Ok(())
    }
}

/// Removes the frees of the chains that deallocation takes over, and returns the reallocs of the others.
fn adopt_frees(ir: &mut Ir, origins: &Origins) -> Vec<Op> {
    let mut chains = UnionFind::new(origins.buffers().len());
    let mut reallocs = Vec::new();
    for buffer in origins.buffers() {
        chains.union(buffer, origins.group(buffer));
        if let Some(realloc) = origins.value(buffer).defined_by::<Realloc>(ir) {
            chains.union(buffer, origins.buffer(realloc.source(ir)).unwrap_or(buffer));
            reallocs.push((realloc.0, buffer));
        }
    }
    let unmanaged = origins.buffers().filter(|&buffer| origins.kind(buffer) == Kind::Unmanaged);
    let manual: HashSet<usize> = unmanaged.map(|buffer| chains.find(buffer)).collect();
    let all = reallocs.iter().map(|&(_, buffer)| chains.find(buffer));
    let adopted: HashSet<usize> = all.filter(|chain| !manual.contains(chain)).collect();
    for buffer in origins.buffers().filter(|&buffer| adopted.contains(&chains.find(buffer))) {
        // The free of what may be an argument is part of the function's contract with its callers.
        if origins.kinds(buffer).within(Kinds::SURELY_OWNED) {
            let users = origins.value(buffer).users(ir);
            for free in users.filter(|&user| Facts::of(ir, user).only_frees()).collect::<Vec<_>>() {
                ir.erase(free);
            }
        }
    }
    reallocs.into_iter().filter(|&(_, buffer)| manual.contains(&chains.find(buffer))).map(|(op, _)| op).collect()
}

fn expand(ir: &mut Ir, realloc: Realloc, frees: Frees) {
    let source = realloc.source(ir);
    let dynamic_size = realloc.dynamic_result_size(ir);
    let ty = realloc.result(ir).ty(ir);
    let alignment = realloc.0.attr(ir, "alignment").and_then(|alignment| alignment.as_int());
    let b = &mut Builder::before(ir, realloc.0);
    let old = memref::size(b, source, 0);
    let new = dynamic_size.map_or(Mixed::Static(ty.dims()[0]), Mixed::Dynamic);
    let [old_size, new_size] = [old, new].map(|size| arith::materialize(b, size));
    let grows = arith::cmpi(b, Predicate::Ult, old_size, new_size);
    let (zero, one) = (Mixed::Static(0), Mixed::Static(1));
    let shrink = |b: &mut Builder| vec![memref::reinterpret_cast(b, source, ty, zero, &[new], &[one])];
    // The copy into a smaller static buffer would not verify, though it never runs.
    if matches!((old, new), (Mixed::Static(old), Mixed::Static(new)) if old > new) {
        let view = shrink(b);
        b.replace(realloc.0, &view);
        return;
    }
    let grow = |b: &mut Builder| {
        let grown = memref::alloc(b, ty, dynamic_size.as_slice(), alignment);
        if frees == Frees::OldAndMarksNew {
            let allocation = grown.owner(b);
            b.set_attr(allocation, MANUAL_DEALLOCATION, Attr::unit());
        }
        let front = memref::subview(b, grown, &Window::contiguous(&[zero], &[old]), &[old.or_dynamic()]);
        memref::copy(b, source, front);
        if frees != Frees::Neither {
            memref::dealloc(b, source);
        }
        vec![grown]
    };
    let result = scf::if_else(b, grows, &[ty], grow, shrink).result(b, 0);
    b.replace(realloc.0, &[result]);
}
