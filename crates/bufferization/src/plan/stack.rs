//! Offsets in one pool for buffers whose sizes are terms.
//!
//! The [packer](super::pack) lays the buffers out for a sample of the sizes. Only the *order* is kept: of two buffers that
//! are live together, the one that was lower stays lower. Each then starts where the highest below it ends, which is right
//! for all sizes, and as good as the packing for those near the sample. Several samples are tried.
//!
//! **Cost:** a packing for each sample, and a number of terms that is linear in the buffers.

use std::collections::BTreeMap;

use tenbuf_buffers::{Position, Span};

use super::pack::{Item, Packer, live_bytes};
use crate::sizes::{Term, Terms};

/// What every dynamic size is taken to be, in turn. The ratio of an attention matrix to an activation changes most here.
pub(super) const SAMPLES: [i64; 4] = [1, 16, 128, 512];
/// Estimates are cut off here, so that their sums cannot overflow.
const MAX_ESTIMATE: i64 = 1 << 40;

/// A buffer to place.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub span: Span,
    /// It is exact, never negative, and a multiple of the pool's alignment.
    pub bytes: Term,
}

pub(crate) struct Stacking {
    pub offsets: Vec<Term>,
    pub bytes: Term,
}

/// `pieces`, with their sizes for `sample`.
pub(super) fn estimated(terms: &Terms, pieces: &[Piece], sample: i64) -> Vec<Item> {
    let sizes = terms.estimate(&pieces.iter().map(|piece| piece.bytes).collect::<Vec<_>>(), sample);
    let item = |(piece, size): (&Piece, i64)| Item {
        start: piece.span.first,
        end: piece.span.last + 1,
        size: size.clamp(1, MAX_ESTIMATE) as u64,
        alignment: 1,
    };
    pieces.iter().zip(sizes).map(item).collect()
}

pub(super) fn stack(terms: &mut Terms, packer: &mut Packer, pieces: &[Piece]) -> Stacking {
    let is_static = pieces.iter().all(|piece| terms.as_number(piece.bytes).is_some());
    let samples = &SAMPLES[..if is_static { 1 } else { SAMPLES.len() }];
    let estimates: Vec<Vec<Item>> = samples.iter().map(|&sample| estimated(terms, pieces, sample)).collect();
    let least: Vec<u64> = estimates.iter().map(|items| live_bytes(items).max(1)).collect();
    let candidates: Vec<Stacking> =
        estimates.iter().map(|items| in_order(terms, pieces, &packer.pack(items).offsets)).collect();
    // In thousandths, summed over the samples.
    let waste = |candidate: &Stacking| -> u128 {
        let bytes = samples.iter().map(|&sample| terms.estimate(&[candidate.bytes], sample)[0].max(0) as u128);
        bytes.zip(&least).map(|(bytes, &least)| bytes * 1000 / u128::from(least)).sum()
    };
    candidates.into_iter().min_by_key(waste).expect("there is a sample")
}

/// Lets the pieces fall, one after another in the order of their `heights`.
fn in_order(terms: &mut Terms, pieces: &[Piece], heights: &[u64]) -> Stacking {
    let zero = terms.number(0);
    let mut order: Vec<usize> = (0..pieces.len()).collect();
    order.sort_by_key(|&index| heights[index]);
    // Where the highest piece so far ends, from each position on.
    let mut skyline = BTreeMap::<Position, Term>::from([(0, zero)]);
    let mut offsets = vec![zero; pieces.len()];
    for index in order {
        let Piece { span, bytes } = pieces[index];
        let level_at = |position| *skyline.range(..=position).next_back().expect("the skyline starts at zero").1;
        let (at_start, beyond) = (level_at(span.first), level_at(span.last + 1));
        let mut below = vec![at_start];
        below.extend(skyline.extract_if(span.first..=span.last, |_, _| true).map(|(_, level)| level));
        offsets[index] = highest(terms, below);
        skyline.insert(span.first, terms.add(offsets[index], bytes));
        skyline.insert(span.last + 1, beyond);
    }
    Stacking { offsets, bytes: highest(terms, skyline.into_values().collect()) }
}

fn highest(terms: &mut Terms, mut levels: Vec<Term>) -> Term {
    // The numbers come first, and so become one.
    levels.sort_unstable_by_key(|&level| (terms.as_number(level).is_none(), level));
    levels.dedup();
    levels.into_iter().reduce(|left, right| terms.max(left, right)).expect("there is a level")
}
