//! How much heap memory a function holds, and where.

use std::ops::{Add, Neg};

use hashbrown::HashMap;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Attr, Ir, Op, Type};

use super::profile::Profile;
use tenbuf_buffers::{Allocation, Calls, Lifetimes, Span, Storage};

/// An amount of memory, under two guesses about the buffers of unknown size: that they are tiny, and that each is
/// larger than all the others together. A plan must be good under both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Load(pub [i128; 2]);

impl Load {
    const UNKNOWN: Load = Load([0, 1 << 72]);
    /// What a callee's peak is cut to, so that sums of them cannot overflow.
    const LIMIT: i128 = 1 << 90;

    pub fn bytes(bytes: u64) -> Self {
        Load([bytes.into(); 2])
    }

    fn of(ty: Type) -> Self {
        buffer_bytes(ty).map_or(Self::UNKNOWN, Self::bytes)
    }
}

impl Add for Load {
    type Output = Load;

    fn add(self, other: Load) -> Load {
        Load([self.0[0] + other.0[0], self.0[1] + other.0[1]])
    }
}

impl Neg for Load {
    type Output = Load;

    fn neg(self) -> Load {
        Load(self.0.map(i128::neg))
    }
}

/// The distance between two elements of this type in a buffer. LLVM pads each row of a vector to a power of two.
pub(crate) fn element_bytes(element: Type) -> Option<u64> {
    match element.shape() {
        Some(shape) if element.is_vector() && !element.is_scalable() => {
            let (last, outer) = shape.split_last().unwrap_or((&1, &[]));
            let row = element.element().size_in_bytes()?.checked_mul(last.unsigned_abs())?;
            outer.iter().try_fold(row.checked_next_power_of_two()?, |all, size| all.checked_mul(size.unsigned_abs()))
        }
        _ if element.is_shaped() => None,
        _ => element.size_in_bytes(),
    }
}

/// The size of a static buffer with the identity layout.
pub(super) fn buffer_bytes(ty: Type) -> Option<u64> {
    ty.element_count().filter(|_| ty.has_identity_layout())?.checked_mul(element_bytes(ty.element())?)
}

/// Memory that is held over some positions.
#[derive(Clone, Copy)]
pub(super) struct Hold {
    pub span: Span,
    pub load: Load,
    pub space: Option<Attr>,
}

impl Hold {
    pub fn of(ir: &Ir, lifetimes: &Lifetimes, allocation: &Allocation) -> Self {
        let load = if allocation.storage == Storage::Callee {
            results(ir, allocation.op)
        } else {
            Load::of(allocation.value.ty(ir))
        };
        Hold { span: lifetimes.held(allocation), load, space: allocation.value.ty(ir).memory_space() }
    }
}

fn results(ir: &Ir, call: Op) -> Load {
    call.result_types(ir).filter(|ty| ty.is_memref()).map(Load::of).fold(Load::default(), Load::add)
}

/// The peak of each function that has been planned, over all memory spaces. Callers count it in the default one.
pub(super) struct Peaks<'a> {
    calls: &'a Calls,
    peaks: HashMap<Function, Load>,
}

impl<'a> Peaks<'a> {
    pub fn new(calls: &'a Calls) -> Self {
        Peaks { calls, peaks: HashMap::new() }
    }

    pub fn record(&mut self, ir: &Ir, function: Function, lifetimes: &Lifetimes) {
        let holds = self.holds(ir, lifetimes);
        if !holds.is_empty() {
            let mut profile = Profile::new(&holds);
            holds.iter().for_each(|hold| profile.add(hold.span, hold.load));
            let peak = profile.highest(lifetimes.timeline.whole()).map(|(load, _)| load.min(Load::LIMIT));
            self.peaks.insert(function, Load(peak));
        }
    }

    /// The peak of the function that `op` calls, if that allocates.
    pub fn of_call(&self, ir: &Ir, op: Op) -> Option<Load> {
        self.peaks.get(&self.calls.target(ir, op)?).copied()
    }

    /// All the heap memory of a function: its allocations, and what its callees take besides their results.
    pub fn holds(&self, ir: &Ir, lifetimes: &Lifetimes) -> Vec<Hold> {
        let on_heap = lifetimes.allocations.iter().filter(|it| it.storage != Storage::Stack);
        let mut holds: Vec<Hold> = on_heap.map(|allocation| Hold::of(ir, lifetimes, allocation)).collect();
        for &op in lifetimes.timeline.ops() {
            let besides = self.of_call(ir, op).map(|peak| Load((peak + -results(ir, op)).0.map(|it| it.max(0))));
            if let Some(load) = besides.filter(|&load| load != Load::default()) {
                holds.push(Hold { span: lifetimes.timeline.span(op), load, space: None });
            }
        }
        holds
    }
}
