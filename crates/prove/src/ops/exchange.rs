//! Loops that swap or rotate the buffers that they carry.
//!
//! Which allocation is in which place then depends on the trip. So each place gets a *stand-in* allocation, and a trip
//! moves the contents among those. The real allocations are out of reach from then on, but for being freed.

use std::rc::Rc;

use tenbuf_ir::Op;

use super::memref::new_buffer;
use crate::machine::{Data, Datum, Machine, Result};
use crate::memory::{Buffer, Storage};

/// Gives a stand-in to each buffer of `carried` whose place `op` fills with another carried buffer, and lists the places.
pub(super) fn add_stand_ins(m: &mut Machine, op: Op, carried: &mut Data) -> Result<Vec<usize>> {
    let body = op.entry(m.ir, 0);
    let (arguments, yielded) = (&body.arguments(m.ir)[1..], body.terminator(m.ir).operands(m.ir));
    let is_moved = |place: usize| {
        yielded[place] != arguments[place]
            && yielded[place].is_argument(m.ir)
            && yielded[place].block(m.ir) == Some(body)
    };
    let buffers = carried.iter().enumerate().filter_map(|(place, datum)| match datum {
        Datum::Buffer(buffer) if is_moved(place) => Some((place, buffer.clone())),
        _ => None,
    });
    let (places, buffers): (Vec<usize>, Vec<Rc<Buffer>>) = buffers.unzip();
    let pool: Vec<_> = buffers.iter().map(|buffer| buffer.allocation).collect();
    for (count, buffer) in buffers.iter().enumerate() {
        m.spend()?;
        let is_apart = pool[..count].iter().all(|&other| !m.memory.do_overlap(other, buffer.allocation));
        let is_alike = Buffer { allocation: buffer.allocation, ..Buffer::clone(&buffers[0]) } == **buffer;
        let allocation = &m.memory.allocations[buffer.allocation];
        // A slot could be spoiled, and an outer loop's next trip would look for the real allocations.
        let is_plain =
            allocation.storage != Storage::ReadOnly && allocation.slot.is_none() && buffer.steps().is_empty();
        if !is_apart || !is_alike || !is_plain || !m.is_certain {
            return Err(m.unknown("exchanges buffers that are not whole, writable, apart and alike"));
        }
    }
    for (&place, buffer) in places.iter().zip(&buffers) {
        let contents = m.read(buffer)?;
        let allocation = new_buffer(m, Storage::Foreign, contents).allocation;
        m.memory.allocations[allocation].stands_for = pool.clone();
        m.memory.allocations[buffer.allocation].is_hidden = true;
        carried[place] = Datum::Buffer(Rc::new(Buffer { allocation, ..Buffer::clone(buffer) }));
    }
    // A free or a return of a stand-in looks like a fault, and is none.
    m.is_certain &= places.is_empty();
    Ok(places)
}

/// Ends a trip: each of `places` keeps its stand-in, which gets the contents of the buffer that was yielded there.
pub(super) fn move_contents(m: &mut Machine, places: &[usize], carried: &Data, yielded: &mut Data) -> Result {
    if !places.iter().all(|&old| places.iter().any(|&new| yielded[new] == carried[old])) {
        return Err(m.unknown("drops one of the buffers that it exchanges"));
    }
    let buffer = |datum: &Datum| if let Datum::Buffer(buffer) = datum { Some(buffer.clone()) } else { None };
    let sources = places.iter().filter_map(|&place| buffer(&yielded[place]));
    let contents: Vec<_> = sources.map(|source| m.read(&source)).collect::<Result<_>>()?;
    for (&place, contents) in places.iter().zip(contents) {
        yielded[place] = carried[place].clone();
        buffer(&carried[place]).into_iter().try_for_each(|target| m.write(&target, contents))?;
    }
    Ok(())
}
