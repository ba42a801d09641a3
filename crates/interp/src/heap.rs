//! Allocations: their start, their end, and what they add up to.
//!
//! **Invariant:** an allocation is never reused, so a stale view is always caught.

use std::rc::Weak;

use tenbuf_ir::smallvec::smallvec;
use tenbuf_ir::{DYNAMIC, Op, Type};

use crate::buffer::element_bytes;
use crate::loan::Lent;
use crate::race::History;
use crate::shape::{self, Dims};
use crate::value::Cells;
use crate::{Buffer, Datum, Fault, FaultKind, Machine, Result, Scalar, Tensor};

/// Where an allocation lives, which decides who may free it and what it counts towards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// It must be freed once, or be reachable at the end.
    Heap,
    /// It ends with the enclosing allocation scope.
    Stack,
    /// A mutable global.
    Global,
    /// A global that may not be written.
    Constant,
    /// The caller's memory.
    Argument,
    /// Memory whose owner is unknown, such as the buffer of a tensor. It may be freed, and need not be.
    Foreign,
}

/// What a run did with memory. Bytes are those of a real machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// How many heap allocations it made.
    pub allocations: u64,
    /// The bytes that copies and clones of buffers moved.
    pub bytes_copied: u64,
    /// The most bytes held at once on the heap, on the stack and in mutable globals. Arguments and constants are free.
    pub peak_bytes: u64,
    /// The most bytes held at once on the heap alone.
    pub peak_heap_bytes: u64,
    /// The work done, as [`Limits::steps`](crate::Limits::steps) counts it.
    pub steps: u64,
}

pub(crate) struct Allocation {
    pub(crate) cells: Cells,
    /// Empty until a parallel loop touches the allocation.
    pub(crate) history: Vec<History>,
    bytes: u64,
    pub(crate) storage: Storage,
    pub(crate) site: Op,
    pub(crate) freed_by: Option<Op>,
    pub(crate) is_read_only: bool,
    /// Whether a tensor was made of it, which may keep it.
    is_captured: bool,
    /// Whether a tensor was allowed to overwrite it.
    pub(crate) is_donated: bool,
    /// The tensor argument of the entry function whose buffer it is.
    pub(crate) lent_from: Option<u32>,
    pub(crate) last_writer: Option<Op>,
    /// The parts of it that tensors lie in.
    pub(crate) loans: Vec<Weak<Lent>>,
}

#[derive(Default)]
pub(crate) struct Heap {
    pub(crate) allocations: Vec<Allocation>,
    /// The live stack allocations, oldest first.
    pub(crate) stack: Vec<usize>,
    /// What each [`Scalar::Nested`] stands for.
    pub(crate) nested: Vec<Datum>,
    /// Whether any tensor has lain in an allocation.
    pub(crate) has_loans: bool,
    live_bytes: u64,
    live_heap_bytes: u64,
}

impl Machine<'_> {
    /// A new buffer of undefined elements, with the layout of the memref type `ty`. Where that leaves a choice, it is
    /// contiguous.
    pub fn allocate(&mut self, ty: Type, sizes: &[i64], storage: Storage) -> Result<Buffer> {
        self.allocate_with(ty, sizes, storage, &mut |_, least| least)
    }

    /// As [`Machine::allocate`]. `choose` gives the dynamic offset (for no dimension) and each dynamic stride, from the
    /// least value that keeps the elements apart.
    pub fn allocate_with(
        &mut self,
        ty: Type,
        sizes: &[i64],
        storage: Storage,
        choose: &mut dyn FnMut(Option<usize>, i64) -> i64,
    ) -> Result<Buffer> {
        self.reserve(sizes)?;
        let layout =
            ty.strides_and_offset().filter(|(strides, _)| !ty.has_identity_layout() && strides.len() == sizes.len());
        let (mut strides, offset): (Dims, i64) = match layout {
            Some(layout) => layout,
            None if ty.rank().is_none() => (smallvec![DYNAMIC; sizes.len()], DYNAMIC),
            None => (shape::row_major(sizes), 0),
        };
        let span = |stride: i64, size: i64| stride.saturating_abs().saturating_mul(size.max(1));
        let fixed = (0..sizes.len()).filter(|&dim| strides[dim] != DYNAMIC).map(|dim| span(strides[dim], sizes[dim]));
        let mut least = fixed.max().unwrap_or(1).max(1);
        for dim in (0..sizes.len()).rev() {
            if strides[dim] == DYNAMIC {
                strides[dim] = choose(Some(dim), least);
                least = span(strides[dim], sizes[dim]);
            }
        }
        let (allocation, element) = (self.heap.allocations.len(), ty.element());
        let mut buffer = Buffer { allocation, first_byte: None, element, offset: 0, sizes: sizes.into(), strides };
        let below = buffer.extent().map_or(0, |extent| extent.start().saturating_neg());
        buffer.offset = if offset == DYNAMIC { choose(None, below) } else { offset };
        let count = self.reserve(&[buffer.extent().map_or(0, |extent| extent.end().saturating_add(1).max(0))])?;
        let bytes = (count as u64).saturating_mul(element_bytes(element));
        let heap = &mut self.heap;
        heap.allocations.push(Allocation {
            cells: Cells::new(vec![Scalar::Undefined(self.op); count]),
            history: Vec::new(),
            bytes,
            storage,
            site: self.op,
            freed_by: None,
            is_read_only: false,
            is_captured: false,
            is_donated: false,
            lent_from: None,
            last_writer: None,
            loans: Vec::new(),
        });
        heap.stack.extend((storage == Storage::Stack).then_some(allocation));
        if matches!(storage, Storage::Heap | Storage::Stack | Storage::Global) {
            heap.live_bytes = heap.live_bytes.saturating_add(bytes);
            self.stats.peak_bytes = self.stats.peak_bytes.max(heap.live_bytes);
        }
        if storage == Storage::Heap {
            heap.live_heap_bytes = heap.live_heap_bytes.saturating_add(bytes);
            self.stats.peak_heap_bytes = self.stats.peak_heap_bytes.max(heap.live_heap_bytes);
            self.stats.allocations += 1;
        }
        Ok(buffer)
    }

    /// A new buffer of type `ty` that holds `contents`. A [`Storage::Constant`] is read-only from then on.
    pub fn allocate_copy(&mut self, ty: Type, contents: &Tensor, storage: Storage) -> Result<Buffer> {
        let buffer = self.allocate(ty, contents.sizes(), storage)?;
        self.write(&buffer, contents)?;
        let allocation = &mut self.heap.allocations[buffer.allocation];
        allocation.is_read_only = storage == Storage::Constant;
        allocation.lent_from = contents.argument.filter(|_| storage == Storage::Foreign);
        allocation.last_writer = None;
        Ok(buffer)
    }

    /// The op that made the allocation of `buffer`.
    pub fn allocated_by(&self, buffer: &Buffer) -> Op {
        self.heap.allocations[buffer.allocation].site
    }

    /// Makes every later write to the allocation of `buffer` a fault.
    pub fn protect(&mut self, buffer: &Buffer) {
        self.heap.allocations[buffer.allocation].is_read_only = true;
    }

    /// The contents of `buffer` as a tensor that may keep it, so that it cannot leak. If `writable`, the tensor may
    /// also overwrite it, and a comparison ignores what it holds at the end.
    pub fn capture(&mut self, buffer: &Buffer, writable: bool) -> Result<Tensor> {
        let allocation = &mut self.heap.allocations[buffer.allocation];
        allocation.is_captured = true;
        allocation.is_donated |= writable;
        self.read(buffer)
    }

    /// Frees the allocation under `buffer`.
    pub fn free(&mut self, buffer: &Buffer) -> Result {
        let allocation = &self.heap.allocations[buffer.allocation];
        let complaint = match allocation.storage {
            Storage::Heap | Storage::Foreign if allocation.freed_by.is_some() => "frees a buffer twice (double free)",
            Storage::Heap | Storage::Foreign => {
                self.retire(buffer.allocation, self.op);
                return Ok(());
            }
            Storage::Stack => "frees a buffer on the stack (invalid free)",
            Storage::Global | Storage::Constant => "frees a global (invalid free)",
            Storage::Argument => "frees a buffer that the caller owns (invalid free)",
        };
        Err(self.buffer_fault(FaultKind::BadFree, buffer, complaint))
    }

    /// Ends the stack allocations after the first `kept`, as control leaves `scope`.
    pub(crate) fn unwind_stack(&mut self, kept: usize, scope: Op) {
        for allocation in self.heap.stack.split_off(kept) {
            self.retire(allocation, scope);
        }
    }

    fn retire(&mut self, allocation: usize, by: Op) {
        let allocation = &mut self.heap.allocations[allocation];
        (allocation.cells, allocation.history, allocation.freed_by) = (Cells::default(), Vec::new(), Some(by));
        if allocation.storage != Storage::Foreign {
            self.heap.live_bytes = self.heap.live_bytes.saturating_sub(allocation.bytes);
        }
        if allocation.storage == Storage::Heap {
            self.heap.live_heap_bytes = self.heap.live_heap_bytes.saturating_sub(allocation.bytes);
        }
    }

    /// A fault of the present op, with notes on where the allocation of `buffer` was made and freed.
    #[cold]
    pub fn buffer_fault(&self, kind: FaultKind, buffer: &Buffer, message: impl std::fmt::Display) -> Fault {
        let Allocation { site, freed_by, storage, .. } = self.heap.allocations[buffer.allocation];
        let origin = match storage {
            Storage::Argument => "the buffer is an argument of this function",
            Storage::Global | Storage::Constant => "the buffer is this global",
            _ => "the buffer was allocated here",
        };
        let fault = self.fault(kind, message).note(site.loc(self.ir), origin);
        match freed_by {
            Some(scope) if storage == Storage::Stack => fault.note(scope.loc(self.ir), "and ended with this scope"),
            Some(op) => fault.note(op.loc(self.ir), "and was freed here"),
            None => fault,
        }
    }

    /// Fails if two of `results` of `function` are one allocation, which a caller that frees each would free twice.
    pub(crate) fn check_distinct(&self, function: Op, results: &[Datum]) -> Result {
        let mut positions = tenbuf_ir::hashbrown::HashMap::new();
        for (position, result) in results.iter().enumerate() {
            if let Datum::Buffer(buffer) = result
                && let Some(earlier) = positions.insert(buffer.allocation, position)
            {
                let message = format_args!("returns one allocation as results {earlier} and {position} (double free)");
                let site = self.heap.allocations[buffer.allocation].site;
                let fault = Fault::new(FaultKind::BadFree, function.error(self.ir, message));
                return Err(fault.note(site.loc(self.ir), "the buffer was allocated here"));
            }
        }
        Ok(())
    }

    /// How many heap allocations are live, yet unreachable from `results`, arguments and globals; and a fault if any is.
    pub(crate) fn leaks(&self, results: &[Datum]) -> (usize, Option<Fault>) {
        let all = &self.heap.allocations;
        let allocation_of = |datum: &Datum| if let Datum::Buffer(it) = datum { Some(it.allocation) } else { None };
        let is_root = |it: &Allocation| it.storage != Storage::Heap || it.is_captured;
        let roots = (0..all.len()).filter(|&index| is_root(&all[index]));
        let mut pending: Vec<usize> = roots.chain(results.iter().filter_map(allocation_of)).collect();
        let mut is_reached = vec![false; all.len()];
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut is_reached[index], true) && !self.heap.nested.is_empty() {
                pending.extend(all[index].cells.iter().filter_map(|&cell| match cell {
                    Scalar::Nested(nested) => allocation_of(&self.heap.nested[nested]),
                    _ => None,
                }));
            }
        }
        let mut leaked = all.iter().zip(is_reached).filter(|(it, is_reached)| !is_reached && it.freed_by.is_none());
        let Some((first, _)) = leaked.next() else { return (0, None) };
        let count = 1 + leaked.count();
        let message = format!("allocates {} bytes that are never freed (leak 1 of {count})", first.bytes);
        (count, Some(Fault::new(FaultKind::Leak, first.site.error(self.ir, message))))
    }
}
