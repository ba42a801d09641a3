//! Seeded arguments.
//!
//! Nothing says which sizes and indices a function accepts, so each attempt guesses in another way, and the caller
//! drops the inputs that the original program rejects.

use tenbuf_ir::{DYNAMIC, Ir, Op, Type};

use crate::scalar::is_representable;
use crate::shape::Dims;
use crate::{Machine, Result, Scalar, Tensor};

/// The largest size or index that is taken from a program's text.
const LARGEST_HINT: i64 = 1024;

/// The sizes and index constants in the text of `function`: what its dynamic sizes may have to match or exceed.
pub(super) fn hints(ir: &Ir, function: Op) -> Vec<i64> {
    let mut numbers = Vec::new();
    for op in function.walk(ir) {
        numbers.extend(op.operand_types(ir).chain(op.result_types(ir)).flat_map(Type::dims));
        numbers.extend(op.results(ir).iter().filter(|it| it.ty(ir).is_index()).filter_map(|it| it.constant_int(ir)));
        numbers.extend(op.attrs(ir).entries().iter().filter_map(|(_, attr)| attr.as_i64_array()).flatten());
    }
    numbers.retain(|number| (1..=LARGEST_HINT).contains(number));
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

/// How the sizes and indices of one attempt relate.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// Every dynamic size is the same, and indices are 0, 1, 2 or that size.
    Uniform,
    /// Every dynamic size is the same, and indices are 1, 2 or 3, which suits offsets, sizes and steps alike.
    SmallIndices,
    /// Every dynamic size and every index is the same.
    AllEqual,
    /// Each is drawn by itself.
    Mixed,
}

pub(crate) struct Generator<'a> {
    state: u64,
    style: Style,
    size: i64,
    hints: &'a [i64],
    /// Whether integer elements are small enough to serve as indices.
    has_small_elements: bool,
}

impl<'a> Generator<'a> {
    pub(crate) fn plain(seed: u64) -> Self {
        Generator { state: seed, style: Style::SmallIndices, size: 4, hints: &[], has_small_elements: false }
    }

    pub(super) fn for_attempt(seed: u64, attempt: u32, hints: &'a [i64]) -> Self {
        let mut it = Generator { hints, ..Self::plain(seed ^ u64::from(attempt) << 32) };
        it.style =
            [Style::Uniform, Style::SmallIndices, Style::Mixed, Style::AllEqual, Style::Uniform][attempt as usize % 5];
        it.has_small_elements = attempt % 3 == 2;
        it.size = match it.below(8) {
            _ if attempt < 2 => 4 + 3 * i64::from(attempt),
            0..3 => it.hint(),
            3 => hints.last().map_or(8, |largest| largest + it.below(*largest as usize + 1)),
            _ => 2 + it.below(9),
        };
        it
    }

    /// A number below `count`, from SplitMix64.
    pub(super) fn below(&mut self, count: usize) -> i64 {
        self.state = self.state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ mixed >> 31) % count as u64) as i64
    }

    fn hint(&mut self) -> i64 {
        if self.hints.is_empty() { 3 } else { self.hints[self.below(self.hints.len()) as usize] }
    }

    fn index(&mut self) -> i64 {
        let style = self.style;
        match style {
            Style::Uniform => [0, 0, 1, 1, 2, self.size, self.size][self.below(7) as usize],
            Style::SmallIndices => 1 + self.below(3),
            Style::AllEqual => self.size,
            Style::Mixed if self.below(3) == 0 => self.hint(),
            Style::Mixed => self.below(5),
        }
    }

    fn size(&mut self) -> i64 {
        let style = self.style;
        match style {
            Style::Mixed if self.below(2) == 0 => self.hint(),
            Style::Mixed => 1 + self.below(6),
            _ => self.size,
        }
    }

    fn element(&mut self, ty: Type) -> Scalar {
        match ty.float_kind() {
            Some(kind) => Scalar::rounded((self.below(1021) - 510) as f64 / 256.0, kind),
            None if ty.is_complex() => Scalar::Complex((self.below(15) - 7) as f64, (self.below(15) - 7) as f64),
            None if ty.is_index() && self.has_small_elements => Scalar::Int(self.index()),
            None if ty.is_index() || self.has_small_elements => Scalar::number(self.below(4), ty),
            None => Scalar::number(self.below(200) - 100, ty),
        }
    }

    pub(crate) fn tensor(&mut self, m: &mut Machine, sizes: &[i64], element: Type) -> Result<Tensor> {
        let is_number = element.is_int_or_index() || element.is_float() || element.is_complex();
        if !is_number || !is_representable(element) {
            return Err(m.unsupported(format_args!("needs values of type '{element}', which cannot be made up")));
        }
        Ok(Tensor::new(sizes, (0..m.reserve(sizes)?).map(|_| self.element(element)).collect()))
    }

    /// The contents of a value of type `ty`. Those of a number have no dimensions.
    pub(crate) fn contents(&mut self, m: &mut Machine, ty: Type) -> Result<Tensor> {
        if ty.is_index() {
            return Ok(Tensor::new(&[], vec![Scalar::Int(self.index())]));
        }
        // Only ops that know such a type can look inside, and they are the same in both modules.
        if ty.as_dialect().is_some() {
            return Ok(Tensor::new(&[], vec![Scalar::bool(true)]));
        }
        let unranked = &[DYNAMIC; 3][..1 + self.below(3) as usize];
        let sizes = if ty.is_shaped() { ty.shape().unwrap_or(unranked) } else { &[] };
        let sizes: Dims = sizes.iter().map(|&size| if size == DYNAMIC { self.size() } else { size }).collect();
        self.tensor(m, &sizes, ty.element())
    }
}
