//! Run-time values.
//!
//! **Cost:** a tensor shares its elements until it is written. An op that [takes](crate::Machine::take) the last use
//! of one updates it in place.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use tenbuf_ir::Op;

use crate::loan::Loan;
use crate::shape::{self, Dims, Slice};
use crate::{Buffer, Scalar};

/// What an SSA value holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Datum {
    /// A number.
    Scalar(Scalar),
    /// A tensor or a vector.
    Tensor(Tensor),
    /// A memref.
    Buffer(Rc<Buffer>),
    /// A function.
    Function(Op),
}

impl From<Scalar> for Datum {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl From<i64> for Datum {
    fn from(index: i64) -> Self {
        Self::Scalar(Scalar::Int(index))
    }
}

impl From<Tensor> for Datum {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl From<Buffer> for Datum {
    fn from(buffer: Buffer) -> Self {
        Self::Buffer(Rc::new(buffer))
    }
}

thread_local!(static LIVE_CELLS: Cell<u64> = const { Cell::new(0) });

/// Elements that count against the memory limit for as long as they exist.
#[derive(Debug, Default)]
pub(crate) struct Cells(Box<[Scalar]>);

impl Cells {
    pub(crate) fn new(elements: Vec<Scalar>) -> Self {
        LIVE_CELLS.set(LIVE_CELLS.get() + elements.len() as u64);
        Cells(elements.into())
    }

    /// How many exist on this thread.
    pub(crate) fn live() -> u64 {
        LIVE_CELLS.get()
    }
}

impl Clone for Cells {
    fn clone(&self) -> Self {
        Self::new(self.0.to_vec())
    }
}

impl Drop for Cells {
    fn drop(&mut self) {
        LIVE_CELLS.set(LIVE_CELLS.get() - self.0.len() as u64);
    }
}

impl Deref for Cells {
    type Target = [Scalar];

    fn deref(&self) -> &[Scalar] {
        &self.0
    }
}

impl DerefMut for Cells {
    fn deref_mut(&mut self) -> &mut [Scalar] {
        &mut self.0
    }
}

/// The value of a tensor or a vector. Cloning it copies no elements.
#[derive(Clone, Debug)]
pub struct Tensor {
    sizes: Rc<[i64]>,
    cells: Rc<Cells>,
    /// Which argument of the entry function these elements are, until they change.
    pub(crate) argument: Option<u32>,
    /// The buffer of the program that it lies in.
    pub(crate) loan: Option<Rc<Loan>>,
}

impl Tensor {
    /// The tensor with these elements, in row-major order. [`Machine::reserve`](crate::Machine::reserve) first.
    ///
    /// # Panics
    /// If their number does not fit the sizes.
    pub fn new(sizes: &[i64], elements: Vec<Scalar>) -> Self {
        assert_eq!(shape::count(sizes), elements.len() as u64, "one element for each index");
        Tensor { sizes: sizes.into(), cells: Rc::new(Cells::new(elements)), argument: None, loan: None }
    }

    /// The size of each dimension.
    pub fn sizes(&self) -> &[i64] {
        &self.sizes
    }

    /// The elements, in row-major order.
    #[inline]
    pub fn elements(&self) -> &[Scalar] {
        &self.cells
    }

    /// The elements, after a copy if another value shares them.
    pub fn elements_mut(&mut self) -> &mut [Scalar] {
        self.argument = None;
        self.loan = None;
        Rc::make_mut(&mut self.cells).deref_mut()
    }

    /// Where the element at `indices` is among the elements, if there is one.
    #[inline]
    pub fn position(&self, indices: &[i64]) -> Option<usize> {
        let flatten = || indices.iter().zip(self.sizes()).fold(0, |flat, (index, size)| flat * size + index) as usize;
        shape::contains(&self.sizes, indices).then(flatten)
    }

    /// The element at `indices`, if there is one.
    pub fn get(&self, indices: &[i64]) -> Option<Scalar> {
        self.position(indices).map(|position| self.cells[position])
    }

    /// The same elements with other sizes, if those have room for just as many.
    pub fn reshaped(self, sizes: &[i64]) -> Option<Tensor> {
        let fits = sizes.iter().all(|&size| size >= 0) && shape::count(sizes) == self.cells.len() as u64;
        fits.then(|| Tensor { sizes: sizes.into(), ..self })
    }

    /// The tensor of `sizes` whose elements are at these strides among this one's.
    ///
    /// # Panics
    /// If the layout reaches outside the elements.
    pub fn strided(&self, offset: i64, sizes: &[i64], strides: &[i64]) -> Tensor {
        let (cells, mut elements) = (self.elements(), Vec::with_capacity(shape::count(sizes) as usize));
        shape::for_each_address(offset, sizes, strides, |address| elements.push(cells[address]));
        Tensor::new(sizes, elements)
    }

    /// The tensor whose dimension `i` is this one's dimension `order[i]`.
    pub fn transposed(&self, order: &[usize]) -> Tensor {
        let strides = shape::row_major(&self.sizes);
        let (sizes, strides): (Dims, Dims) = order.iter().map(|&dim| (self.sizes[dim], strides[dim])).unzip();
        self.strided(0, &sizes, &strides)
    }

    /// The elements of `slice`, which must be [inside](Slice::is_inside).
    pub fn extract(&self, slice: &Slice) -> Tensor {
        let (offset, strides) = slice.layout(&shape::row_major(&self.sizes));
        let loan = self.loan.as_ref().map(|loan| loan.sliced(&self.sizes, slice));
        Tensor { loan, ..self.strided(offset, &slice.sizes, &strides) }
    }

    /// The same elements, in a buffer of their own.
    pub fn copied(self) -> Tensor {
        Tensor { loan: None, ..self }
    }

    /// Overwrites `slice`, which must be [inside](Slice::is_inside), with `elements`.
    pub fn insert(&mut self, slice: &Slice, elements: &[Scalar]) {
        let (offset, strides) = slice.layout(&shape::row_major(&self.sizes));
        let (cells, mut next) = (self.elements_mut(), 0);
        shape::for_each_address(offset, &slice.sizes, &strides, |address| {
            cells[address] = elements[next];
            next += 1;
        });
    }
}
