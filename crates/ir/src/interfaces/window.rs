//! Rectangular parts of a tensor or memref, as slices and subviews give them.

use smallvec::SmallVec;

use crate::{DYNAMIC, Ir, Op, Result, Value, ensure};

/// An index that is written in the op, or is one of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mixed {
    /// A number in an attribute.
    Static(i64),
    /// An `index` value.
    Dynamic(Value),
}

impl From<i64> for Mixed {
    fn from(number: i64) -> Self {
        Self::Static(number)
    }
}

impl From<Value> for Mixed {
    fn from(value: Value) -> Self {
        Self::Dynamic(value)
    }
}

impl Mixed {
    /// `statics`, with the next of `values` wherever one is [`DYNAMIC`].
    pub fn list(statics: &[i64], values: &[Value]) -> SmallVec<[Mixed; 4]> {
        let mut values = values.iter();
        let entry = |&number| match number {
            DYNAMIC => Self::Dynamic(*values.next().expect("one value for each dynamic entry")),
            _ => Self::Static(number),
        };
        statics.iter().map(entry).collect()
    }

    /// The inverse of [`Mixed::list`].
    pub fn split(list: &[Mixed]) -> (SmallVec<[i64; 4]>, SmallVec<[Value; 4]>) {
        (list.iter().map(|entry| entry.or_dynamic()).collect(), list.iter().filter_map(|entry| entry.value()).collect())
    }

    /// The number, or [`DYNAMIC`] for a value.
    pub fn or_dynamic(self) -> i64 {
        if let Self::Static(number) = self { number } else { DYNAMIC }
    }

    /// The value, if it is one.
    pub fn value(self) -> Option<Value> {
        if let Self::Dynamic(value) = self { Some(value) } else { None }
    }

    /// The number, also if a constant op gives it.
    pub fn constant(self, ir: &Ir) -> Option<i64> {
        match self {
            Self::Static(number) => Some(number),
            Self::Dynamic(value) => value.constant_int(ir).filter(|&number| number != DYNAMIC),
        }
    }

    /// The same index, static if a constant op gives it.
    pub fn folded(self, ir: &Ir) -> Self {
        self.constant(ir).map_or(self, Self::Static)
    }
}

/// For each dimension: where a part starts, how many elements it has, and how far apart they are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Window {
    /// The first index in each dimension.
    pub offsets: SmallVec<[Mixed; 4]>,
    /// The number of elements in each dimension.
    pub sizes: SmallVec<[Mixed; 4]>,
    /// The step in each dimension.
    pub strides: SmallVec<[Mixed; 4]>,
}

const FIELDS: [(&str, &str); 3] =
    [("offsets", "static_offsets"), ("sizes", "static_sizes"), ("strides", "static_strides")];

fn statics(ir: &Ir, op: Op, name: &str) -> &'static [i64] {
    op.attr(ir, name).and_then(|attr| attr.as_i64_array()).unwrap_or_default()
}

impl Window {
    /// The window of an op that declares `offsets`, `sizes`, `strides` and their three `static_` arrays.
    pub fn of(ir: &Ir, op: Op) -> Self {
        let [offsets, sizes, strides] =
            FIELDS.map(|(values, name)| Mixed::list(statics(ir, op, name), op.field(ir, values).values(ir)));
        Window { offsets, sizes, strides }
    }

    /// Checks that such an op has this many offsets, sizes and strides, and an operand for each dynamic one.
    pub fn verify(ir: &Ir, op: Op, counts: [usize; 3]) -> Result<()> {
        for ((field, name), count) in FIELDS.into_iter().zip(counts) {
            let (numbers, what) = (statics(ir, op, name), &field[..field.len() - 1]);
            ensure!(ir, op, numbers.len() == count, "expected {count} {what} values, got {}", numbers.len());
            let dynamic = numbers.iter().filter(|&&number| number == DYNAMIC).count();
            ensure!(ir, op, dynamic == op.field(ir, field).len(), "expected {dynamic} dynamic {what} values");
            let negative = numbers.iter().find(|&&number| number < 0 && number != DYNAMIC && field != "strides");
            ensure!(
                ir,
                op,
                negative.is_none(),
                "expected {field} to be non-negative, but got {}",
                negative.unwrap_or(&0)
            );
        }
        Ok(())
    }

    /// The window with these offsets and sizes, and steps of one.
    pub fn contiguous(offsets: &[Mixed], sizes: &[Mixed]) -> Self {
        Window {
            offsets: offsets.into(),
            sizes: sizes.into(),
            strides: smallvec::smallvec![Mixed::Static(1); sizes.len()],
        }
    }

    /// The same window, with every constant static.
    pub fn folded(mut self, ir: &Ir) -> Self {
        for entry in self.offsets.iter_mut().chain(&mut self.sizes).chain(&mut self.strides) {
            *entry = entry.folded(ir);
        }
        self
    }

    /// Whether the window is visibly all of something of this shape.
    pub fn covers(&self, shape: &[i64]) -> bool {
        self.offsets.iter().all(|&offset| offset == Mixed::Static(0))
            && self.strides.iter().all(|&stride| stride == Mixed::Static(1))
            && self.sizes.len() == shape.len()
            && self.sizes.iter().zip(shape).all(|(&size, &extent)| size == Mixed::Static(extent))
    }

    /// The first and last index in `dimension`, if they are static and the window is not empty there.
    pub fn bounds(&self, dimension: usize) -> Option<(i64, i64)> {
        let (Mixed::Static(offset), Mixed::Static(size @ 1..), Mixed::Static(stride)) =
            (self.offsets[dimension], self.sizes[dimension], self.strides[dimension])
        else {
            return None;
        };
        let end = (size - 1).checked_mul(stride)?.checked_add(offset)?;
        Some((offset.min(end), offset.max(end)))
    }

    /// Whether the two windows, of one tensor, visibly share no element.
    pub fn is_disjoint(&self, other: &Window) -> bool {
        let apart = |dimension| matches!((self.bounds(dimension), other.bounds(dimension)), (Some(a), Some(b)) if a.1 < b.0 || b.1 < a.0);
        self.sizes.len() == other.sizes.len() && (0..self.sizes.len()).any(apart)
    }
}
