//! Ops that are known by their traits and memory effects alone: uninterpreted functions of what they read.
//!
//! So other people's ops take part, if each says which operands it reads and writes.

use tenbuf_ir::decl::Trait;
use tenbuf_ir::{Op, Use};

use crate::machine::{Datum, Machine, Result};
use crate::term::{Head, List, NOTHING, Term};

/// Gives each result of `op` that is not a destination's the term of a function of `operands`.
pub(super) fn define_results(m: &mut Machine, op: Op, operands: &[Term]) -> Result {
    let ir = m.ir;
    let own = op.results(ir).iter().filter(|result| result.tied_destination(ir).is_none());
    for (position, &result) in own.enumerate() {
        let (ty, head) = (result.ty(ir), m.program.head(op, position));
        if ty.is_memref() || ty.is_tensor() || ty.signature().is_some() {
            return Err(m.unknown("gives a tensor, a buffer or a function of which nothing is known"));
        }
        let term = match ty.is_shaped() {
            true => {
                let shape = m.sizes(ty, &[])?;
                m.terms.array(head, &shape, operands)
            }
            false => m.terms.scalar(head, operands),
        };
        m.bind(&[result], [Datum::Value(term)]);
    }
    Ok(())
}

/// Whether `op` declares that it reads `operand`, and that it writes it, when that is a buffer.
fn declared_access(m: &Machine, op: Op, operand: Use) -> (bool, bool) {
    let traits = op.kind(m.ir).traits();
    let reads = traits.iter().any(|it| matches!(it, Trait::Reads(name) if operand.is(m.ir, name)));
    let writes = traits.iter().any(|it| matches!(it, Trait::Writes(name) if operand.is(m.ir, name)));
    (reads, writes)
}

pub(super) fn opaque(m: &mut Machine, op: Op) -> Result {
    let ir = m.ir;
    let traits = op.kind(ir).traits();
    let says_what_it_does = traits.iter().any(|it| matches!(it, Trait::Pure | Trait::Reads(_) | Trait::Writes(_)));
    let does_more = traits.iter().any(|it| matches!(it, Trait::SideEffect | Trait::Frees(_) | Trait::DependsOnParent));
    if !says_what_it_does || does_more || !op.regions(ir).is_empty() {
        return Err(m.unknown("has no meaning that the proof knows"));
    }

    let (mut operands, mut shapes, mut read, mut written) = (List::new(), List::new(), Vec::new(), Vec::new());
    for slot in op.slots(ir) {
        let (value, (reads, writes)) = (slot.get(ir), declared_access(m, op, slot));
        if !value.ty(ir).is_tensor() && !value.ty(ir).is_memref() {
            operands.push(m.term(value)?);
            shapes.push(m.term(value)?);
            continue;
        }
        if !reads && !writes {
            return Err(m.unknown("does not say what it does with a tensor or a buffer"));
        }
        let shape = m.shape_of(value)?;
        let shape = m.terms.tuple(&shape);
        shapes.push(shape);
        // Only a destination is known to be written in full. Any other keeps some of its contents.
        let is_replaced = !reads && op.destinations(ir).contains(slot);
        operands.push(if is_replaced { shape } else { m.contents(value)? });
        if writes { written.push(slot) } else { read.push(value) }
    }
    if !read.is_empty() || !written.is_empty() {
        let operation = m.terms.scalar(m.program.head(op, 0), &shapes);
        let claim = m.terms.scalar(Head::Valid, &[operation, NOTHING]);
        m.require(claim)?;
    }

    let results = op.results(ir).iter().filter(|result| result.tied_destination(ir).is_none()).count();
    for (position, &slot) in written.iter().enumerate() {
        let value = slot.get(ir);
        if let Datum::Buffer(buffer) = m.get(value)? {
            for other in read.iter().copied().chain(written[..position].iter().map(|slot| slot.get(ir))) {
                if let Datum::Buffer(other) = m.get(other)?
                    && !m.memory.are_disjoint(m.terms, &buffer, &other)
                {
                    return Err(m.unknown("writes to a buffer that it may have yet to read"));
                }
            }
        }
        let term = m.terms.array(m.program.head(op, results + position), &m.shape_of(value)?, &operands);
        match slot.tied_result(ir) {
            Some(result) => m.bind(&[result], [Datum::Value(term)]),
            None => m.write(&m.buffer(value)?, term)?,
        }
    }
    define_results(m, op, &operands)
}
