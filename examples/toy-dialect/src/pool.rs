//! An allocator, and a pass.

use tenbuf::dialects::memref;
use tenbuf::interp::prelude::*;
use tenbuf::ir::interfaces::Allocator;
use tenbuf::ir::pass::{Pass, PassContext, PassDef};
use tenbuf::ir::{Builder, Result, op, register_model, register_pass};

op! {
    /// A buffer from the pool.
    pub struct Take = "toy.take" {
        operands: { sizes: [Index] },
        results: { buffer: RankedMemRef },
        traits: [Allocates("buffer")],
        format: "`(` $sizes `)` attr-dict `:` type($buffer)",
    }

    /// Gives a buffer back to the pool.
    pub struct Give = "toy.give" {
        operands: { buffer: AnyMemRef },
        traits: [Frees("buffer")],
        format: "$buffer attr-dict `:` type($buffer)",
    }
}

struct Pool;
register_model!(Allocator: Pool => Take);

impl Allocator for Pool {
    fn free(&self, b: &mut Builder, buffer: Value) {
        Give::draft(buffer).build(b);
    }

    fn allocate(&self, b: &mut Builder, ty: Type, sizes: &[Value], _: Option<i64>) -> Option<Value> {
        Some(Take::draft(sizes).returning(ty).value(b))
    }

    fn on_stack(&self, b: &mut Builder, allocation: Op) -> Option<Value> {
        let (ty, sizes) = (Take(allocation).buffer(b).ty(b), Take(allocation).sizes(b).to_vec());
        Some(memref::alloca(b, ty, &sizes, None))
    }
}

/// Refuses a module that still allocates outside the pool.
struct RequirePool;

impl Pass for RequirePool {
    fn run(&self, ir: &mut Ir, roots: &[Op], _: &mut PassContext) -> Result<()> {
        match roots.iter().flat_map(|root| root.walk(ir)).find(|op| op.is::<memref::Alloc>(ir)) {
            Some(op) => Err(op.error(ir, "does not use the pool")),
            None => Ok(()),
        }
    }
}

register_pass!(PassDef::new("toy-require-pool", "Refuse a buffer that is not from the pool", |_| {
    Ok(Box::new(RequirePool))
}));

semantics! {
    Run {
        "toy.take" => |m, op| {
            let ty = Take(op).buffer(m.ir).ty(m.ir);
            let buffer = m.allocate(ty, &m.mixed(ty.dims(), Take(op).sizes(m.ir))?, Storage::Heap)?;
            m.finish(buffer)
        },
        "toy.give" => |m, op| {
            let buffer = m.buffer(Give(op).buffer(m.ir))?;
            if !m.allocated_by(&buffer).is::<Take>(m.ir) {
                return Err(m.buffer_fault(FaultKind::BadFree, &buffer, "is given a buffer that is not the pool's"));
            }
            m.free(&buffer)
        },
    }
}
