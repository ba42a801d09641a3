//! Tensors that lie in a buffer of the program, by way of `to_tensor restrict`.
//!
//! Such a tensor keeps a copy of its elements here, like any other. But once bufferized it has none, so the program
//! must be done with it before it writes to that buffer. A use after such a write is a fault.

use std::rc::Rc;
use std::sync::OnceLock;

use tenbuf_ir::Op;
use tenbuf_ir::hashbrown::HashSet;
use tenbuf_ir::smallvec::SmallVec;

use crate::shape::{self, Slice};
use crate::{Buffer, Datum, Machine, Result, Tensor};

/// The cells of an allocation that one op has made a tensor of.
#[derive(Debug)]
pub(crate) struct Lent {
    by: Op,
    cells: HashSet<i64>,
    /// Whether tensor ops may compute their results in it.
    is_writable: bool,
    overwritten_by: OnceLock<Op>,
}

impl Lent {
    /// Records that `op` writes the cell `first`.
    pub(crate) fn note_write(&self, op: Op, first: i64) {
        if self.overwritten_by.get().is_none() && self.cells.contains(&first) {
            self.overwritten_by.get_or_init(|| op);
        }
    }
}

/// Where a tensor lies.
#[derive(Debug)]
pub(crate) struct Loan {
    lent: Rc<Lent>,
    /// Its elements, in row-major order. The tensor may have been reshaped since.
    view: Buffer,
}

impl Loan {
    /// The loan of `slice` of a tensor of these `sizes`.
    pub(crate) fn sliced(self: &Rc<Self>, sizes: &[i64], slice: &Slice) -> Rc<Loan> {
        // A slice of a reshaped tensor is taken for all of it.
        if self.view.sizes[..] != *sizes {
            return self.clone();
        }
        let (distance, strides) = slice.layout(&self.view.strides);
        let offset = self.view.offset.wrapping_add(distance);
        let view = Buffer { offset, sizes: slice.sizes.clone(), strides, ..self.view.clone() };
        Rc::new(Loan { lent: self.lent.clone(), view })
    }
}

/// The first cell of each element of `buffer`, in row-major order.
fn cells(buffer: &Buffer) -> Vec<i64> {
    let mut cells = Vec::new();
    let add = |address: usize| cells.push(buffer.cells_of(address as i64).0);
    shape::for_each_address(buffer.offset, &buffer.sizes, &buffer.strides, add);
    cells
}

/// For each result of an op, the writable loan of its destination.
pub(crate) type Inherited = SmallVec<[Option<Rc<Loan>>; 1]>;

impl Machine<'_> {
    /// As [`Machine::capture`], for a tensor that will have no buffer but this one. It is a fault to use the tensor, or
    /// one that may lie in it, after the program has written to `buffer`.
    pub fn borrow(&mut self, buffer: &Buffer, writable: bool) -> Result<Tensor> {
        let mut tensor = self.capture(buffer, writable)?;
        let cells = cells(buffer).into_iter().collect();
        let lent = Rc::new(Lent { by: self.op, cells, is_writable: writable, overwritten_by: OnceLock::new() });
        let loans = &mut self.heap.allocations[buffer.allocation].loans;
        loans.retain(|loan| loan.strong_count() > 0);
        loans.push(Rc::downgrade(&lent));
        self.heap.has_loans = true;
        tensor.loan = Some(Rc::new(Loan { lent, view: buffer.clone() }));
        Ok(tensor)
    }

    /// Fails if `tensor` lies in the memory of `target`, but not element for element. A copy would overwrite its source.
    pub fn check_apart(&self, tensor: &Tensor, target: &Buffer) -> Result {
        let Some(loan) = tensor.loan.as_ref().filter(|loan| loan.view.may_overlap(target)) else { return Ok(()) };
        let (from, to) = (cells(&loan.view), cells(target));
        let written: HashSet<i64> = to.iter().copied().collect();
        if from == to || !from.iter().any(|cell| written.contains(cell)) {
            return Ok(());
        }
        let fault = self.invalid("copies a tensor to a buffer that it overlaps");
        Err(fault.note(loan.lent.by.loc(self.ir), "the tensor lies in that buffer from here on").help(COPY_FIRST))
    }

    /// Fails if the present op uses a tensor whose buffer has been overwritten. Returns what its results inherit.
    pub(crate) fn check_loans(&self) -> Result<Inherited> {
        let (ir, op) = (self.ir, self.op);
        let loan_of = |value| match self.get(value) {
            Ok(Datum::Tensor(tensor)) => tensor.loan.clone(),
            _ => None,
        };
        let only_measures = op.name(ir).ends_with(".dim") || op.name(ir).ends_with(".rank");
        for loan in op.operands(ir).iter().filter(|_| !only_measures).filter_map(|&operand| loan_of(operand)) {
            if let Some(writer) = loan.lent.overwritten_by.get().copied() {
                let fault = self.invalid("uses a tensor whose buffer has been overwritten");
                let fault = fault.note(loan.lent.by.loc(ir), "the tensor lies in that buffer from here on");
                return Err(fault.note(writer.loc(ir), "and this writes to it").help(COPY_FIRST));
            }
        }
        let inherited = |result: &tenbuf_ir::Value| {
            loan_of(result.tied_destination(ir)?.get(ir)).filter(|loan| loan.lent.is_writable)
        };
        Ok(op.results(ir).iter().map(inherited).collect())
    }
}

const COPY_FIRST: &str = "copy the tensor first, with bufferization.alloc_tensor";
