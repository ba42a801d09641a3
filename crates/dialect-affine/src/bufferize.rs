//! How loops and conditions that carry tensors go to buffers. **Upstream** refuses them.
//!
//! A loop owns the buffers that it carries: it counts as writing each initial value, and copies what a trip would hand
//! on that something else can reach.

use tenbuf_ir::bufferize::*;
use tenbuf_ir::hashbrown::HashSet;
use tenbuf_ir::{Uses, ensure};

use crate::{For, If, Yield};

/// The terminator, which its parent rewrites.
struct YieldModel;
register_model!(Bufferizable: YieldModel => Yield);

impl Bufferizable for YieldModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::Read
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        let ir = cx.ir();
        let choice = operand.owner(ir).parent(ir).filter(|parent| parent.is::<If>(ir));
        choice.map_or_else(Aliases::none, |choice| Aliases::one_of(choice.result(ir, operand.position(ir))))
    }

    fn in_place(&self, _: Use, _: &Ir) -> InPlace {
        InPlace::First
    }

    fn bufferize(&self, _: Op, _: &mut BufferRewriter) -> Result<()> {
        Ok(())
    }
}

struct IfModel;
register_model!(Bufferizable: IfModel => If);

impl Bufferizable for IfModel {
    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        rw.rewrite_region_flow(op)
    }
}

struct ForModel;
register_model!(Bufferizable: ForModel => For);

/// What a trip is given, and what it hands on.
fn trip(ir: &Ir, op: Op) -> (&[Value], Uses) {
    let body = op.entry(ir, 0);
    (&body.arguments(ir)[1..], body.terminator(ir).slots(ir))
}

/// Whether a trip hands on at `index` the buffer that it was given there.
fn keeps_buffer(op: Op, index: usize, cx: &dyn Analysis) -> bool {
    let (given, passed) = trip(cx.ir(), op);
    !given[index].ty(cx.ir()).is_tensor() || cx.are_equivalent(passed.values(cx.ir())[index], given[index])
}

impl Bufferizable for ForModel {
    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        let (ir, op) = (cx.ir(), operand.owner(cx.ir()));
        let index = op.field(ir, "inits").index_of(operand).expect("only an initial value is a tensor");
        let result = op.result(ir, index);
        if keeps_buffer(op, index, cx) { Aliases::equivalent(result) } else { Aliases::unknown([result]) }
    }

    fn is_writable(&self, _: Value, _: &dyn Analysis) -> bool {
        true
    }

    fn resolution(&self, _: Use, _: &Ir) -> Resolution {
        Resolution::Operand
    }

    fn extra_copies(&self, op: Op, cx: &dyn Analysis) -> Vec<Use> {
        let (ir, mut seen) = (cx.ir(), HashSet::new());
        let (given, passed) = trip(ir, op);
        let escapes = |&(slot, &argument): &(Use, &Value)| {
            let value = slot.get(ir);
            let is_own = || cx.is_confined(value, op.region(ir, 0), Some(argument)) && !cx.is_read_only(value);
            cx.is_in_place(slot) && !(is_own() && seen.insert(cx.alias_class(value)))
        };
        passed.zip(given).filter(escapes).map(|(slot, _)| slot).collect()
    }

    fn verify_analysis(&self, op: Op, cx: &dyn Analysis) -> Result<()> {
        for index in (0..op.results(cx.ir()).len()).filter(|_| !cx.options().allow_return_allocs_from_loops) {
            ensure!(
                cx.ir(),
                op,
                keeps_buffer(op, index, cx),
                help: "pass `allow-return-allocs-from-loops`",
                "yields another buffer as operand #{index} than it was given"
            );
        }
        Ok(())
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let (ir, op) = (cx.ir(), value.owner(cx.ir()));
        let index = value.position(ir) - usize::from(value.is_argument(ir));
        cx.joined_type(value, &mut [op.field(ir, "inits").get(index), trip(ir, op).1.get(index)].into_iter().flatten())
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        rw.rewrite_region_flow(op)
    }
}
