//! The loops and indexing maps of a structured op.
//!
//! **Cost:** a nest depends only on a small key, so it is worked out and checked once per key and thread, and kept
//! for good like the maps that it holds. Every further op pays one look-up.

use std::cell::RefCell;

use tenbuf_ir::decl::AttrType;
use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::{AffineExpr, AffineMap, Attr, Ir, OpKind};

use crate::payload::Payload;
use crate::structured::{Meaning, shape};
use crate::{IteratorType, Structured};

/// Where a kind of op gets its loops from.
#[derive(Clone, Copy)]
pub(crate) enum Loops {
    /// Its `indexing_maps` and `iterator_types`.
    Written,
    /// One parallel loop per dimension of the output. Operands without dimensions are broadcast.
    Pointwise,
    /// As `Pointwise`, unless `indexing_maps` say otherwise.
    Elementwise,
    /// Its `indexing_maps`; loops that the output lacks are reductions.
    Contraction,
    /// `"mnk: mk,kn,mn"`: a letter for each loop, then the indices of each operand. Loops that the output lacks are
    /// reductions. In the first operand, `h` stands for `h * stride + H * dilation` if there is a loop `H`.
    /// `indexing_maps`, where the op has them, may reorder an operand's indices or drop an input's.
    Einsum(&'static str),
    /// The input's dimensions, of which `dimensions` are reduced.
    Reduce,
    /// The output's dimensions, which are the input's in the order of `permutation`.
    Transpose,
    /// The output's dimensions, of which the input lacks `dimensions`.
    Broadcast,
}

/// A loop nest in which every map has one dimension per loop and no symbol.
pub(crate) struct Nest {
    pub(crate) maps: Vec<AffineMap>,
    pub(crate) iterators: Vec<IteratorType>,
    /// For each loop, the first operand and dimension that it indexes alone.
    pub(crate) bounds: Vec<(usize, usize)>,
}

/// All that a nest depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    kind: OpKind,
    attrs: [Option<Attr>; 2],
    operands: usize,
    rank: usize,
    /// A bit for each of the first operands that has no dimensions.
    scalars: u8,
}

type Checked<T> = Result<T, String>;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}

impl Nest {
    /// The nest of an op that has its declared fields, or what is wrong with it.
    pub(crate) fn of(ir: &Ir, view: Structured) -> Checked<&'static Nest> {
        thread_local!(static KNOWN: RefCell<HashMap<Key, &'static Nest>> = RefCell::default());
        let key = Key::of(ir, view);
        KNOWN.with_borrow_mut(|known| match known.get(&key) {
            Some(&nest) => Ok(nest),
            None => Ok(*known.entry(key).or_insert(Box::leak(Box::new(key.nest(view.meaning)?)))),
        })
    }

    fn new(maps: Vec<AffineMap>, iterators: Vec<IteratorType>, operands: usize) -> Checked<Nest> {
        let (count, loops) = (maps.len(), iterators.len());
        require!(
            count == operands,
            "expected the number of indexing_map ({count}) to be equal to the number of input/output operands ({operands})"
        );
        let mut bounds = vec![None; loops];
        for (operand, map) in maps.iter().enumerate() {
            require!(map.symbols() == 0, "unexpected symbols in indexing_map #{operand}");
            require!(
                map.dims() == loops,
                "expected indexing_map #{operand} to have {loops} dim(s) to match the number of loops"
            );
            for (dimension, expr) in map.results().iter().enumerate() {
                if let Some(dim) = expr.as_dim() {
                    bounds[dim].get_or_insert((operand, dimension));
                }
            }
        }
        let bounds = bounds.into_iter().collect::<Option<_>>();
        Ok(Nest {
            maps,
            iterators,
            bounds: bounds.ok_or("invalid indexing maps are non-invertible: a loop has no extent")?,
        })
    }
}

impl Key {
    fn of(ir: &Ir, view: Structured) -> Key {
        let (op, operands) = (view.op(), view.op().operands(ir));
        let (kind, attr) = (op.kind(ir), |name| op.attr(ir, name));
        let inherent = |name| attr(name).filter(|_| kind.is_inherent(name));
        let rank = |value: Option<&tenbuf_ir::Value>| value.map_or(0, |value| shape(value.ty(ir)).len());
        let (attrs, rank) = match view.meaning.loops {
            Loops::Written => ([attr("indexing_maps"), attr("iterator_types")], 0),
            Loops::Pointwise => ([None, None], rank(operands.last())),
            Loops::Elementwise => ([attr("indexing_maps"), None], rank(operands.last())),
            Loops::Contraction => ([attr("indexing_maps"), None], 0),
            Loops::Einsum(_) => ([inherent("indexing_maps").or_else(|| inherent("strides")), inherent("dilations")], 0),
            Loops::Reduce => ([attr("dimensions"), None], rank(operands.first())),
            Loops::Transpose => ([attr("permutation"), None], rank(operands.last())),
            Loops::Broadcast => ([attr("dimensions"), None], rank(operands.last())),
        };
        let is_scalar = op.operand_types(ir).take(u8::BITS as usize).map(|ty| shape(ty).is_empty());
        let scalars = is_scalar.enumerate().map(|(position, is_scalar)| u8::from(is_scalar) << position).sum();
        Key { kind, attrs, operands: operands.len(), rank, scalars }
    }

    fn nest(self, meaning: &Meaning) -> Checked<Nest> {
        let (rank, parallel) = (self.rank, vec![IteratorType::Parallel; self.rank]);
        let (identity, written) = (AffineMap::identity(rank), self.written_maps());
        let numbers = self.attrs[0].and_then(|attr| attr.as_i64_array()).unwrap_or_default();
        let (maps, iterators) = match meaning.loops {
            Loops::Written => {
                let iterators = self.attrs[1].and_then(|attr| attr.as_array()).unwrap_or_default();
                (written.unwrap_or_default(), iterators.iter().filter_map(|&attr| IteratorType::get(attr)).collect())
            }
            Loops::Pointwise | Loops::Elementwise => {
                let is_scalar = |position: usize| self.scalars.checked_shr(position as u32).unwrap_or(0) & 1 == 1;
                let map = |position| if is_scalar(position) { AffineMap::new(rank, 0, &[]) } else { identity };
                (written.unwrap_or_else(|| (0..self.operands).map(map).collect()), parallel)
            }
            Loops::Contraction => reducing(contraction(written.unwrap_or_default())?),
            Loops::Einsum(text) => reducing(self.einsum(text, meaning.payload)?),
            Loops::Reduce => {
                require!(
                    numbers.is_sorted(),
                    "attribute 'dimensions' failed to satisfy constraint: should be in increasing order"
                );
                let kept = without(rank, numbers)?;
                reducing([identity, kept].into_iter().flat_map(|map| vec![map; self.operands / 2]).collect())
            }
            Loops::Transpose => {
                require!(
                    numbers.len() == rank,
                    "size of permutation {} does not match the argument rank {rank}",
                    numbers.len()
                );
                without(rank, numbers).map_err(|_| "permutation is not valid")?;
                let mut inverse = vec![0; rank];
                numbers.iter().enumerate().for_each(|(to, &from)| inverse[from as usize] = to);
                (vec![AffineMap::permutation(&inverse), identity], parallel)
            }
            Loops::Broadcast => (vec![without(rank, numbers)?, identity], parallel),
        };
        Nest::new(maps, iterators, self.operands)
    }

    fn written_maps(self) -> Option<Vec<AffineMap>> {
        self.attrs[0]?.as_array()?.iter().map(|map| map.as_affine_map()).collect()
    }

    fn einsum(self, text: &str, payload: Payload) -> Checked<Vec<AffineMap>> {
        let (loops, operands) = text.split_once(": ").expect("the loops come first");
        let dim = |letter: char| loops.find(letter).map(AffineExpr::dim);
        let windows = loops.chars().filter(char::is_ascii_uppercase).count();
        let mut strides = steps(self.attrs[0], "strides", windows)?.into_iter();
        let mut dilations = steps(self.attrs[1], "dilations", windows)?.into_iter();
        let mut maps = Vec::new();
        for letters in operands.split(',') {
            let index = |letter: char| match dim(letter.to_ascii_uppercase()).filter(|_| maps.is_empty()) {
                Some(offset) => Some(dim(letter)? * strides.next()? + offset * dilations.next()?),
                None => dim(letter),
            };
            let results: Option<Vec<AffineExpr>> = letters.chars().map(index).collect();
            maps.push(AffineMap::new(loops.len(), 0, &results.expect("each letter is a loop")));
        }
        if matches!(payload, Payload::Quantized) {
            maps.splice(2..2, [AffineMap::new(loops.len(), 0, &[]); 2]);
        }
        let Some(written) = self.written_maps() else { return Ok(maps) };
        require!(written.len() == maps.len(), "Indexing_map attribute must have {} affine maps.", maps.len());
        for (map, usual) in written.iter().zip(&maps) {
            let fits = map.dims() == usual.dims() && map.results().iter().all(|expr| usual.results().contains(expr));
            require!(fits && map.is_projected_permutation(), "Unexpected dim expression in map result.");
        }
        require!(written[2].results().len() == maps[2].results().len(), "Invalid output map result dimension.");
        Ok(written)
    }
}

/// The `count` numbers of a `strides` or `dilations` attribute, which are ones by default.
fn steps(attr: Option<Attr>, name: &str, count: usize) -> Checked<Vec<i64>> {
    let Some(dense) = attr.and_then(|attr| attr.as_dense()) else { return Ok(vec![1; count]) };
    require!(
        dense.ty().dims() == [count as i64],
        "attribute '{name}' failed to satisfy constraint: 64-bit signless int elements attribute of shape [{count}]"
    );
    Ok((0..count).filter_map(|index| dense.get(index).as_int()).collect())
}

/// The map that returns all of `rank` loops but `dropped`.
fn without(rank: usize, dropped: &[i64]) -> Checked<AffineMap> {
    let mut kept: Vec<_> = (0..rank).map(|dim| Some(AffineExpr::dim(dim))).collect();
    for &dim in dropped {
        let slot = usize::try_from(dim).ok().and_then(|dim| kept.get_mut(dim));
        let slot = slot.ok_or_else(|| format!("dimension {dim} is out of range. expected range: [0, {rank})"))?;
        require!(slot.take().is_some(), "dimension {dim} is listed twice");
    }
    Ok(AffineMap::new(rank, 0, &kept.into_iter().flatten().collect::<Vec<_>>()))
}

/// `maps`, and iterators that are parallel where the last map has them.
fn reducing(maps: Vec<AffineMap>) -> (Vec<AffineMap>, Vec<IteratorType>) {
    let mut iterators = vec![IteratorType::Reduction; maps.last().map_or(0, |output| output.dims())];
    for dim in maps.last().into_iter().flat_map(|output| output.results()).filter_map(|expr| expr.as_dim()) {
        iterators[dim] = IteratorType::Parallel;
    }
    (maps, iterators)
}

fn contraction(maps: Vec<AffineMap>) -> Checked<Vec<AffineMap>> {
    let [left, right, output] = maps[..] else { return Err("expected 3 indexing maps".into()) };
    require!(
        maps.iter().all(|map| map.is_projected_permutation()),
        "provided affine_map is not a projected permutation"
    );
    let is_contracted = |expr| right.results().contains(expr) && !output.results().contains(expr);
    require!(left.results().iter().any(is_contracted), "'indexing_maps' do not specify a contracting dimension");
    Ok(maps)
}
