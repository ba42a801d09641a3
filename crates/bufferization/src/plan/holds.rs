//! The heap memory that a function holds, callees included.

use hashbrown::HashMap;
use tenbuf_buffers::{Allocation, Calls, Hold, Lifetimes, Load, Peak, Profile, Storage};
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Attr, DataLayout, Ir, Op, Type};

/// Memory that is held in one memory space.
#[derive(Clone, Copy)]
pub(super) struct SpaceHold {
    pub hold: Hold,
    pub space: Option<Attr>,
}

impl SpaceHold {
    pub fn of(ir: &Ir, layout: DataLayout, lifetimes: &Lifetimes, allocation: &Allocation) -> Self {
        let ty = allocation.value.ty(ir);
        let load = match allocation.storage {
            Storage::Callee => results_load(ir, layout, allocation.op),
            _ => Load::of(layout.buffer_bytes(ty)),
        };
        SpaceHold { hold: Hold { span: lifetimes.held(allocation), load }, space: ty.memory_space() }
    }
}

fn results_load(ir: &Ir, layout: DataLayout, call: Op) -> Load {
    let load = |ty: Type| Load::of(layout.buffer_bytes(ty));
    call.result_types(ir).filter(|ty| ty.is_memref()).map(load).fold(Load::default(), |sum, load| sum + load)
}

/// The peak of each function that has been planned, over all memory spaces. Callers count it in the default one.
pub(super) struct Peaks<'a> {
    calls: &'a Calls,
    peaks: HashMap<Function, Load>,
}

impl<'a> Peaks<'a> {
    /// What a callee's peak is cut to, so that sums over a deep tree of calls cannot overflow.
    const MOST: Load = Load { bytes: 1 << 90, unknown: 1 << 30 };

    pub fn new(calls: &'a Calls) -> Self {
        Peaks { calls, peaks: HashMap::new() }
    }

    pub fn record(&mut self, ir: &Ir, function: Function, lifetimes: &Lifetimes) {
        let holds: Vec<Hold> = self.holds(ir, lifetimes).iter().map(|it| it.hold).collect();
        if holds.is_empty() {
            return;
        }
        // One load that is no less than the peak under either guess.
        let Peak { if_tiny, if_huge } = Profile::new(&holds).peak(lifetimes.timeline.whole());
        let bytes = if_tiny.load.bytes.min(Self::MOST.bytes);
        self.peaks.insert(function, Load { bytes, unknown: if_huge.load.unknown.min(Self::MOST.unknown) });
    }

    /// The peak of the function that `op` calls, if that allocates.
    pub fn of_call(&self, op: Op) -> Option<Load> {
        self.peaks.get(&self.calls.target(op)?).copied()
    }

    /// All the heap memory of a function: its allocations, and what its callees take besides their results.
    pub fn holds(&self, ir: &Ir, lifetimes: &Lifetimes) -> Vec<SpaceHold> {
        let Some(&first) = lifetimes.timeline.ops().first() else { return Vec::new() };
        let layout = DataLayout::at(ir, first);
        let on_heap = lifetimes.allocations.iter().filter(|it| it.storage != Storage::Stack);
        let mut holds: Vec<SpaceHold> = on_heap.map(|it| SpaceHold::of(ir, layout, lifetimes, it)).collect();
        for &op in lifetimes.timeline.ops() {
            let Some(peak) = self.of_call(op) else { continue };
            let besides = peak + -results_load(ir, layout, op);
            let load = Load { bytes: besides.bytes.max(0), unknown: besides.unknown.max(0) };
            if load != Load::default() {
                holds.push(SpaceHold { hold: Hold { span: lifetimes.timeline.span(op), load }, space: None });
            }
        }
        holds
    }
}
