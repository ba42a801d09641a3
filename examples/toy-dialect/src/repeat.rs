//! A type, and a loop-like op.

use tenbuf::interp::semantics;
use tenbuf::ir::bufferize::*;
use tenbuf::ir::interfaces::{Edge, RegionFlow};
use tenbuf::ir::{DialectSyntax, Uses, ensure, inventory, op};

inventory::submit! { DialectSyntax::ty("toy.count", |_| Ok(Vec::new()), |_, _| {}) }

/// `!toy.count`: a number of trips.
pub fn count_type() -> Type {
    Type::dialect("toy.count", &[])
}

op! {
    /// An index as a number of trips. A negative one is none.
    pub struct Count = "toy.count" {
        operands: { number: Index },
        results: { count: Exactly(count_type) },
        traits: [Pure],
        format: "$number attr-dict",
    }

    /// Runs its body `count` times: first on `inits`, and then on what it yielded.
    pub struct Repeat = "toy.repeat" {
        operands: { count: Exactly(count_type), inits: [Any] },
        results: { outputs: [Any] },
        regions: { body: One },
        traits: [RecursiveEffects, ImplicitTerminator("toy.yield")],
        format: "$count `(` $inits `)` attr-dict `:` functional-type($inits, $outputs) $body",
        verify: verify_repeat,
    }

    /// Ends a trip.
    pub struct Yield = "toy.yield" {
        operands: { values: [Any] },
        traits: [Pure, ReturnLike, Parent(&["toy.repeat"])],
        format: "attr-dict ($values^ `:` type($values))?",
    }
}

impl Repeat {
    fn arguments(self, ir: &Ir) -> &[Value] {
        self.0.entry(ir, 0).arguments(ir)
    }

    fn end(self, ir: &Ir) -> Op {
        self.0.entry(ir, 0).terminator(ir)
    }

    fn initial(self, ir: &Ir) -> Uses {
        self.0.field(ir, "inits")
    }

    /// Whether a trip hands on, at `index`, the buffer that it was given there.
    fn keeps(self, index: usize, cx: &dyn Analysis) -> bool {
        cx.are_equivalent(self.end(cx.ir()).operand(cx.ir(), index), self.arguments(cx.ir())[index])
    }
}

fn verify_repeat(ir: &Ir, op: Op) -> Result<()> {
    let repeat = Repeat(op);
    ensure!(ir, op, repeat.body(ir).entry(ir).is_some(), "needs a body");
    for values in [repeat.inits(ir), repeat.arguments(ir), repeat.end(ir).operands(ir)] {
        let is_alike = values.iter().map(|value| value.ty(ir)).eq(op.result_types(ir));
        ensure!(ir, op, is_alike, "must take, carry and yield the types of its results");
    }
    Ok(())
}

struct RepeatFlow;
register_model!(RegionFlow: RepeatFlow => Repeat);

impl RegionFlow for RepeatFlow {
    fn edges(&self, ir: &Ir, op: Op) -> Vec<Edge> {
        let (repeat, mut edges) = (Repeat(op), Vec::new());
        for (from, operands) in [(op, repeat.initial(ir)), (repeat.end(ir), repeat.end(ir).slots(ir))] {
            edges.push(Edge::new(from, operands.clone(), Some(repeat.body(ir)), repeat.arguments(ir)));
            edges.push(Edge::new(from, operands, None, op.results(ir)));
        }
        edges
    }

    fn is_loop(&self, _: &Ir, _: Op) -> bool {
        true
    }
}

struct RepeatModel;
register_model!(Bufferizable: RepeatModel => Repeat);

impl Bufferizable for RepeatModel {
    fn aliases(&self, init: Use, cx: &dyn Analysis) -> Aliases {
        let (op, index) = (init.owner(cx.ir()), init.position(cx.ir()) - 1);
        let result = op.result(cx.ir(), index);
        if Repeat(op).keeps(index, cx) { Aliases::equivalent(result) } else { Aliases::unknown([result]) }
    }

    fn is_writable(&self, _: Value, _: &dyn Analysis) -> bool {
        true
    }

    fn extra_copies(&self, op: Op, cx: &dyn Analysis) -> Vec<Use> {
        let ir = cx.ir();
        let is_other = |slot: &Use| slot.get(ir).ty(ir).is_tensor() && !Repeat(op).keeps(slot.position(ir), cx);
        Repeat(op).end(ir).slots(ir).filter(is_other).collect()
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let (ir, repeat) = (cx.ir(), Repeat(value.owner(cx.ir())));
        let sources = [repeat.initial(ir), repeat.end(ir).slots(ir)];
        cx.joined_type(value, &mut sources.iter().filter_map(|slots| slots.get(value.position(ir))))
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        rw.rewrite_region_flow(op)
    }
}

struct YieldModel;
register_model!(Bufferizable: YieldModel => Yield);

impl Bufferizable for YieldModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::Read
    }

    fn in_place(&self, _: Use, _: &Ir) -> InPlace {
        InPlace::First
    }

    fn bufferize(&self, _: Op, _: &mut BufferRewriter) -> Result<()> {
        Ok(()) // The loop rewrites it.
    }
}

semantics! {
    Run {
        "toy.count" => |m, op| m.finish(m.int(Count(op).number(m.ir))?),
        "toy.repeat" => |m, op| {
            let (trips, mut carried) = (m.int(Repeat(op).count(m.ir))?, m.take_all(Repeat(op).inits(m.ir))?);
            for _ in 0..trips {
                carried = m.run_region(Repeat(op).body(m.ir), carried)?;
            }
            m.finish_all(carried)
        },
    }
}
