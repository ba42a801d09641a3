//! Checked reads and writes of buffers.

use tenbuf_ir::Type;

use crate::race::History;
use crate::shape;
use crate::{Buffer, Datum, Fault, FaultKind, Machine, Result, Scalar, Tensor};

impl Machine<'_> {
    /// The element of `buffer` at `indices`.
    pub fn load(&mut self, buffer: &Buffer, indices: &[i64]) -> Result<Scalar> {
        let address = self.locate(buffer, indices, false)?;
        self.watch(buffer, address, false)?;
        Ok(self.peek(buffer, address))
    }

    /// Sets the element of `buffer` at `indices`.
    pub fn store(&mut self, buffer: &Buffer, indices: &[i64], element: Scalar) -> Result {
        let address = self.locate(buffer, indices, true)?;
        self.watch(buffer, address, true)?;
        self.poke(buffer, address, element);
        Ok(())
    }

    /// Replaces an element with what `update` makes of it, and returns the old one. It takes no part in races.
    pub fn update_atomically(
        &mut self,
        buffer: &Buffer,
        indices: &[i64],
        update: impl FnOnce(&mut Self, Scalar) -> Result<Scalar>,
    ) -> Result<Scalar> {
        let address = self.locate(buffer, indices, true)?;
        let old = self.peek(buffer, address);
        let new = update(self, old)?;
        self.locate(buffer, indices, true)?;
        self.poke(buffer, address, new);
        Ok(old)
    }

    /// All elements of `buffer`.
    pub fn read(&mut self, buffer: &Buffer) -> Result<Tensor> {
        let mut elements = Vec::with_capacity(self.reserve(&buffer.sizes)?);
        self.access_all(buffer, false)?;
        shape::for_each_address(buffer.offset, &buffer.sizes, &buffer.strides, |address| {
            elements.push(self.peek(buffer, address as i64));
        });
        Ok(Tensor::new(&buffer.sizes, elements))
    }

    /// Sets all elements of `buffer`.
    pub fn write(&mut self, buffer: &Buffer, contents: &Tensor) -> Result {
        self.check_sizes(contents.sizes(), &buffer.sizes)?;
        self.access_all(buffer, true)?;
        let (elements, mut next) = (contents.elements(), 0);
        shape::for_each_address(buffer.offset, &buffer.sizes, &buffer.strides, |address| {
            self.poke(buffer, address as i64, elements[next]);
            next += 1;
        });
        Ok(())
    }

    /// Copies `source` to `target`, and counts the bytes. Overlapping buffers are copied element by element, in order.
    pub fn copy(&mut self, source: &Buffer, target: &Buffer) -> Result {
        self.count_copy(target);
        if source == target || !source.may_overlap(target) {
            let contents = self.read(source)?;
            return self.write(target, &contents);
        }
        self.check_sizes(&source.sizes, &target.sizes)?;
        self.spend(shape::count(&source.sizes))?;
        shape::points(&source.sizes).try_for_each(|point| {
            let element = self.load(source, &point)?;
            self.store(target, &point, element)
        })
    }

    /// The element of a tensor, vector or buffer at `indices`.
    pub fn element_at(&mut self, container: &Datum, indices: &[i64]) -> Result<Scalar> {
        match container {
            Datum::Buffer(buffer) => self.load(buffer, indices),
            Datum::Tensor(tensor) => tensor.get(indices).ok_or_else(|| self.out_of_bounds(indices, tensor.sizes())),
            _ => Err(self.no_container(container)),
        }
    }

    /// Sets the element of a tensor, vector or buffer at `indices`.
    pub fn set_element_at(&mut self, container: &mut Datum, indices: &[i64], element: Scalar) -> Result {
        match container {
            Datum::Buffer(buffer) => self.store(buffer, indices, element),
            Datum::Tensor(tensor) => {
                let position = tensor.position(indices).ok_or_else(|| self.out_of_bounds(indices, tensor.sizes()))?;
                tensor.elements_mut()[position] = element;
                Ok(())
            }
            _ => Err(self.no_container(container)),
        }
    }

    fn no_container(&self, datum: &Datum) -> Fault {
        let undefined = if let Datum::Scalar(scalar) = datum { self.defined(*scalar, "an access").err() } else { None };
        undefined.unwrap_or_else(|| self.no_semantics())
    }

    /// Sets the op's result to `element`, which may stand for a vector or a buffer.
    pub fn finish_element(&mut self, element: Scalar) -> Result {
        let datum = self.to_datum(element, self.op.result(self.ir, 0).ty(self.ir))?;
        self.finish(datum)
    }

    /// Adds the bytes of `target` to those copied.
    pub fn count_copy(&mut self, target: &Buffer) {
        self.stats.bytes_copied = self.stats.bytes_copied.saturating_add(target.bytes());
    }

    /// `datum` as an element of a tensor or buffer.
    #[inline]
    pub fn to_element(&mut self, datum: Datum) -> Scalar {
        let Datum::Scalar(scalar) = datum else {
            self.heap.nested.push(datum);
            return Scalar::Nested(self.heap.nested.len() - 1);
        };
        scalar
    }

    /// The value of type `ty` that an element stands for.
    #[inline]
    pub fn to_datum(&mut self, element: Scalar, ty: Type) -> Result<Datum> {
        Ok(match element {
            Scalar::Nested(index) => self.heap.nested[index].clone(),
            _ if ty.is_vector() => self.filled(ty.dims(), element)?.into(),
            _ => element.into(),
        })
    }

    #[inline]
    fn check_access(&mut self, buffer: &Buffer, writes: bool) -> Result {
        let allocation = &mut self.heap.allocations[buffer.allocation];
        if allocation.freed_by.is_some() {
            let verb = if writes { "writes" } else { "reads" };
            Err(self.buffer_fault(
                FaultKind::UseAfterFree,
                buffer,
                format_args!("{verb} a freed buffer (use after free)"),
            ))
        } else if writes && allocation.is_read_only {
            Err(self.buffer_fault(FaultKind::WriteToConstant, buffer, "writes to a constant or read-only buffer"))
        } else {
            allocation.last_writer = if writes { Some(self.op) } else { allocation.last_writer };
            Ok(())
        }
    }

    #[inline]
    fn check_cells(&self, buffer: &Buffer, first: i64, last: i64) -> Result {
        let count = self.heap.allocations[buffer.allocation].cells.len() as i64;
        if first < 0 || last >= count {
            let outside = if first < 0 { first } else { last };
            let message = format_args!("is out of bounds: it reaches element {outside} of an allocation of {count}");
            return Err(self.buffer_fault(FaultKind::OutOfBounds, buffer, message));
        }
        Ok(())
    }

    #[inline]
    fn locate(&mut self, buffer: &Buffer, indices: &[i64], writes: bool) -> Result<i64> {
        self.check_access(buffer, writes)?;
        if !shape::contains(&buffer.sizes, indices) {
            let message = format_args!("is out of bounds: index {indices:?} in sizes {:?}", buffer.sizes);
            return Err(self.buffer_fault(FaultKind::OutOfBounds, buffer, message));
        }
        let address = buffer.offset.wrapping_add(shape::dot(indices, &buffer.strides));
        let (first, size) = buffer.cells_of(address);
        self.check_cells(buffer, first, first.saturating_add(size - 1))?;
        Ok(address)
    }

    fn access_all(&mut self, buffer: &Buffer, writes: bool) -> Result {
        let Some(extent) = buffer.extent() else { return Ok(()) };
        self.check_access(buffer, writes)?;
        self.check_cells(buffer, *extent.start(), *extent.end())?;
        let mut outcome = Ok(());
        if self.clock.is_parallel() {
            shape::for_each_address(buffer.offset, &buffer.sizes, &buffer.strides, |address| {
                if outcome.is_ok() {
                    outcome = self.watch(buffer, address as i64, writes);
                }
            });
        }
        outcome
    }

    #[inline]
    fn watch(&mut self, buffer: &Buffer, address: i64, writes: bool) -> Result {
        if !self.clock.is_parallel() {
            return Ok(());
        }
        let (allocation, (first, size)) = (&mut self.heap.allocations[buffer.allocation], buffer.cells_of(address));
        allocation.history.resize(allocation.cells.len(), History::default());
        let histories = &mut allocation.history[first as usize..][..size as usize];
        match histories.iter_mut().find_map(|history| history.record(&self.clock, self.op, writes)) {
            None => Ok(()),
            Some((other, verb)) => {
                let own = if writes { "writes" } else { "reads" };
                let message = format_args!("{own} an element that another iteration of a parallel loop {verb} (race)");
                let fault = self.buffer_fault(FaultKind::Race, buffer, message);
                Err(fault.note(other.loc(self.ir), format!("the other iteration {verb} it here")))
            }
        }
    }

    #[inline]
    fn peek(&self, buffer: &Buffer, address: i64) -> Scalar {
        let (cells, (first, size)) = (&self.heap.allocations[buffer.allocation].cells, buffer.cells_of(address));
        let bytes = &cells[first as usize..][..size as usize];
        if buffer.first_byte.is_none() {
            return bytes[0];
        }
        // An undefined or nested element fills each of its bytes with itself.
        match bytes.iter().find(|byte| !matches!(byte, Scalar::Int(_))) {
            Some(Scalar::Nested(_)) if !buffer.element.is_shaped() || bytes.iter().any(|byte| *byte != bytes[0]) => {
                Scalar::Undefined(self.op)
            }
            Some(&whole) => whole,
            None if buffer.element.is_shaped() => Scalar::Undefined(self.op),
            None => {
                let bits = bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u128::from(byte.int() as u8));
                Scalar::from_bits(bits, buffer.element)
            }
        }
    }

    #[inline]
    fn poke(&mut self, buffer: &Buffer, address: i64, element: Scalar) {
        let (allocation, (first, size)) = (&mut self.heap.allocations[buffer.allocation], buffer.cells_of(address));
        for lent in allocation.loans.iter().filter_map(|loan| loan.upgrade()) {
            lent.note_write(self.op, first);
        }
        let bytes = &mut allocation.cells[first as usize..][..size as usize];
        match buffer.first_byte.and_then(|_| element.to_bits(buffer.element)) {
            None => bytes.fill(element),
            Some(bits) => bytes
                .iter_mut()
                .zip(bits.to_le_bytes())
                .for_each(|(cell, byte)| *cell = Scalar::wrapped(byte.into(), 8)),
        }
    }
}
