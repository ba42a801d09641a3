//! Single elements, and functions of them.

use std::rc::Rc;

use tenbuf_ir::{FloatKind, Ir, Op, Type};

/// One element of a tensor, vector or buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// No value: memory that was never written, poison, or a result computed from such. It names the op that made it.
    Undefined(Op),
    /// An integer or index of up to 64 bits, sign-extended whatever its type, so `true` is -1.
    Int(i64),
    /// A float, already rounded to its type.
    Float(f64),
    /// A real and an imaginary part.
    Complex(f64, f64),
    /// An element that is itself a vector, a buffer or a function: see [`Machine::to_element`](crate::Machine::to_element).
    Nested(usize),
}

/// A quiet `f64` NaN whose low 32 bits are those of a narrower NaN, and whose next six are that one's width. No
/// conversion would keep all the bits.
const BOXED_NAN: u64 = 0x7FF8_0100_0000_0000;
const SIGN: u64 = 1 << 63;

fn decode(kind: FloatKind, bits: u128) -> f64 {
    let value = kind.decode(bits);
    if !value.is_nan() || kind.width() > 32 {
        return value;
    }
    let sign = if bits >> (kind.width() - 1) == 1 { SIGN } else { 0 };
    f64::from_bits(sign | BOXED_NAN | u64::from(kind.width()) << 32 | bits as u64)
}

fn encode(kind: FloatKind, value: f64) -> u128 {
    let boxed = value.to_bits();
    let width = u64::from(kind.width());
    if width > 32 || (boxed & !SIGN) >> 32 != BOXED_NAN >> 32 | width {
        return kind.encode(value);
    }
    // Rounding the result of an op keeps the box but cuts its contents, which are then no NaN's.
    if !kind.decode(u128::from(boxed as u32)).is_nan() {
        return kind.encode(f64::NAN.copysign(value));
    }
    // An op may have changed the sign since.
    let sign = 1 << (width - 1);
    let magnitude = boxed & (sign - 1);
    u128::from(if boxed & SIGN == 0 { magnitude } else { magnitude | sign })
}

impl Scalar {
    /// The integer of `width` bits that ends in the bits of `value`.
    #[inline]
    pub fn wrapped(value: i64, width: u32) -> Self {
        Self::Int(value.unbounded_shl(64 - width).unbounded_shr(64 - width))
    }

    /// The float of this kind that is nearest to `value`.
    #[inline]
    pub fn rounded(value: f64, kind: FloatKind) -> Self {
        Self::Float(round(value, kind))
    }

    /// An `i1`.
    #[inline]
    pub fn bool(value: bool) -> Self {
        Self::Int(-i64::from(value))
    }

    /// The small number `value`, as an element of the number type `ty`.
    pub fn number(value: i64, ty: Type) -> Self {
        match ty.float_kind() {
            Some(kind) => Self::rounded(value as f64, kind),
            None if ty.is_complex() => Self::Complex(value as f64, 0.0),
            None => Self::wrapped(value, width(ty)),
        }
    }

    /// The number of type `ty` that has these bits.
    pub fn from_bits(bits: u128, ty: Type) -> Self {
        match (ty.float_kind(), ty.complex_part()) {
            (Some(kind), _) => Self::Float(decode(kind, bits & (u128::MAX >> (128 - kind.width())))),
            (_, Some(part)) => {
                let [re, im] = [bits, bits >> part_bits(part)].map(|bits| Self::from_bits(bits, part).real());
                Self::Complex(re, im)
            }
            _ => Self::wrapped(bits as i64, width(ty)),
        }
    }

    /// The bits of a defined number of type `ty`.
    pub fn to_bits(self, ty: Type) -> Option<u128> {
        match self {
            Self::Int(value) => Some(unsigned(value, width(ty)).into()),
            Self::Float(value) => Some(encode(ty.float_kind()?, value)),
            Self::Complex(re, im) => {
                let part = ty.complex_part()?;
                let bits = |x: f64| part.float_kind().map_or(unsigned(x as i64, width(part)).into(), |it| it.encode(x));
                Some(bits(re) | bits(im) << part_bits(part))
            }
            Self::Undefined(_) | Self::Nested(_) => None,
        }
    }

    /// Whether it has no value.
    #[inline]
    pub fn is_undefined(self) -> bool {
        matches!(self, Self::Undefined(_))
    }

    /// The value of an integer; zero for anything else.
    #[inline]
    pub fn int(self) -> i64 {
        if let Self::Int(value) = self { value } else { 0 }
    }

    /// The value of a float or an integer, or the real part of a complex number; zero for anything else.
    #[inline]
    pub fn real(self) -> f64 {
        match self {
            Self::Float(value) | Self::Complex(value, _) => value,
            _ => self.int() as f64,
        }
    }

    /// The imaginary part of a complex number; zero for anything else.
    #[inline]
    pub fn imaginary(self) -> f64 {
        if let Self::Complex(_, value) = self { value } else { 0.0 }
    }
}

fn part_bits(part: Type) -> u32 {
    width(part).next_multiple_of(8)
}

/// The bits of an integer or index type.
pub(crate) fn width(ty: Type) -> u32 {
    ty.bit_width().unwrap_or(64).min(64)
}

/// Whether every value of `ty`, or of its elements, fits a [`Scalar`].
pub(crate) fn is_representable(ty: Type) -> bool {
    let element = ty.element().element();
    element.complex_part().unwrap_or(element).bit_width().is_none_or(|bits| bits <= 64)
}

#[inline]
pub(crate) fn unsigned(value: i64, width: u32) -> u64 {
    value as u64 & u64::MAX.unbounded_shr(64 - width)
}

#[inline]
fn round(value: f64, kind: FloatKind) -> f64 {
    match kind {
        FloatKind::F32 => (value as f32).into(),
        FloatKind::F64 => value,
        _ => kind.decode(kind.encode(value)),
    }
}

/// The greater of two floats: NaN if either is, and of two zeros the positive one.
pub fn maximum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::max_by(a, b, f64::total_cmp) }
}

/// The lesser of two floats: NaN if either is, and of two zeros the negative one.
pub fn minimum(a: f64, b: f64) -> f64 {
    -maximum(-a, -b)
}

/// A function from one element of each operand to one of the result, or to why that is undefined behaviour.
pub type ScalarFn = Rc<dyn Fn(&[Scalar]) -> Result<Scalar, &'static str>>;

/// One result of an elementwise op, and ways to build its [`ScalarFn`].
///
/// Each builder makes the result undefined if an operand is, and rounds or wraps it to the result's type.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct ScalarOp<'a> {
    /// The module.
    pub ir: &'a Ir,
    /// The op.
    pub op: Op,
    /// Which of its results is asked for.
    pub result: usize,
}

impl<'a> ScalarOp<'a> {
    /// The result of `op` at the position `result`.
    pub fn new(ir: &'a Ir, op: Op, result: usize) -> Self {
        ScalarOp { ir, op, result }
    }

    /// The element type of the first operand.
    pub fn input(self) -> Type {
        self.op.operands(self.ir).first().map_or_else(|| self.output(), |operand| operand.ty(self.ir).element())
    }

    /// The element type of the result.
    pub fn output(self) -> Type {
        self.op.result(self.ir, self.result).ty(self.ir).element()
    }

    /// The bits of the first operand's elements; 64 for an index.
    pub fn width(self) -> u32 {
        width(self.input())
    }

    /// The function of `N` defined operands that may fail.
    pub fn checked<const N: usize>(
        self,
        f: impl Fn([Scalar; N]) -> Result<Scalar, &'static str> + 'static,
    ) -> ScalarFn {
        let ty = self.output();
        let (kind, bits) = (ty.complex_part().unwrap_or(ty).float_kind().unwrap_or(FloatKind::F64), width(ty));
        Rc::new(move |operands| {
            let operands: [Scalar; N] = *operands.first_chunk().ok_or("has too few operands")?;
            if let Some(&undefined) = operands.iter().find(|operand| operand.is_undefined()) {
                return Ok(undefined);
            }
            Ok(match f(operands)? {
                Scalar::Int(value) => Scalar::wrapped(value, bits),
                Scalar::Float(value) => Scalar::rounded(value, kind),
                Scalar::Complex(re, im) => Scalar::Complex(round(re, kind), round(im, kind)),
                other => other,
            })
        })
    }

    /// The function of `N` defined operands.
    pub fn map<const N: usize>(self, f: impl Fn([Scalar; N]) -> Scalar + 'static) -> ScalarFn {
        self.checked(move |operands| Ok(f(operands)))
    }

    /// A function from floats to a float.
    pub fn floats<const N: usize>(self, f: impl Fn([f64; N]) -> f64 + 'static) -> ScalarFn {
        self.map(move |operands| Scalar::Float(f(operands.map(Scalar::real))))
    }

    /// A function from signed integers to an integer.
    pub fn ints<const N: usize>(self, f: impl Fn([i64; N]) -> i64 + 'static) -> ScalarFn {
        self.map(move |operands| Scalar::Int(f(operands.map(Scalar::int))))
    }

    /// A function from unsigned integers of one width to an integer.
    pub fn unsigned<const N: usize>(self, f: impl Fn([u64; N]) -> u64 + 'static) -> ScalarFn {
        let bits = self.width();
        self.ints(move |operands| f(operands.map(|operand| unsigned(operand, bits))) as i64)
    }

    /// A function of two integers, read as `signed` or not. Dividing by zero, or the least number by -1, is a fault.
    pub fn division(self, signed: bool, f: fn(i128, i128) -> i128) -> ScalarFn {
        let bits = self.width();
        self.checked(move |operands: [Scalar; 2]| {
            let [a, b] = operands.map(|it| if signed { it.int().into() } else { i128::from(unsigned(it.int(), bits)) });
            match (b != 0).then(|| f(a, b)) {
                None => Err("divides by zero"),
                Some(result) if signed && bits > 0 && result == 1 << (bits - 1) => {
                    Err("overflows in a signed division")
                }
                Some(result) => Ok(Scalar::Int(result as i64)),
            }
        })
    }

    /// A shift of the first operand, given as signed and as unsigned. A shift by the width or more is poison.
    pub fn shift(self, f: fn(i64, u64, u32) -> i64) -> ScalarFn {
        let (bits, op) = (self.width(), self.op);
        self.map(move |[value, by]| match unsigned(by.int(), bits) {
            by if by < bits.into() => Scalar::Int(f(value.int(), unsigned(value.int(), bits), by as u32)),
            _ => Scalar::Undefined(op),
        })
    }

    /// The bits of the operand, as the result's type.
    pub fn bitcast(self) -> ScalarFn {
        let (from, to) = (self.input(), self.output());
        self.map(move |[value]| value.to_bits(from).map_or(value, |bits| Scalar::from_bits(bits, to)))
    }

    /// The comparison of integers that `predicate` counts to: eq, ne, slt, sle, sgt, sge, ult, ule, ugt, uge.
    pub fn comparison(self, predicate: i64) -> ScalarFn {
        self.ints(move |[a, b]| {
            // Sign extension keeps the unsigned order.
            let order = if predicate < 6 { a.cmp(&b) } else { (a as u64).cmp(&(b as u64)) };
            i64::from(match predicate {
                0 => order.is_eq(),
                1 => order.is_ne(),
                2 | 6 => order.is_lt(),
                3 | 7 => order.is_le(),
                4 | 8 => order.is_gt(),
                _ => order.is_ge(),
            })
        })
    }
}

/// The ways in which reductions and atomic updates combine two elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Combiner {
    /// The sum.
    Add,
    /// The product.
    Multiply,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// The lesser signed integer or float; NaN wins.
    Min,
    /// The greater signed integer or float; NaN wins.
    Max,
    /// The lesser unsigned integer.
    MinUnsigned,
    /// The greater unsigned integer.
    MaxUnsigned,
    /// The lesser float; NaN loses.
    MinNumber,
    /// The greater float; NaN loses.
    MaxNumber,
    /// The second.
    Assign,
}

impl Combiner {
    /// The combiner that MLIR's atomic updates and vector reductions call `name`, such as `addf` or `maxsi`.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "add" | "addf" | "addi" => Self::Add,
            "mul" | "mulf" | "muli" => Self::Multiply,
            "and" | "andi" => Self::And,
            "or" | "ori" => Self::Or,
            "xor" | "xori" => Self::Xor,
            "mins" | "minsi" | "minimumf" => Self::Min,
            "maxs" | "maxsi" | "maximumf" => Self::Max,
            "minu" | "minui" => Self::MinUnsigned,
            "maxu" | "maxui" => Self::MaxUnsigned,
            "minnumf" => Self::MinNumber,
            "maxnumf" => Self::MaxNumber,
            "assign" => Self::Assign,
            _ => return None,
        })
    }

    /// Combines two elements of type `ty`.
    #[inline]
    pub fn apply(self, ty: Type, a: Scalar, b: Scalar) -> Scalar {
        match (a, b) {
            _ if self == Self::Assign => b,
            (Scalar::Float(a), Scalar::Float(b)) => {
                let value = match self {
                    Self::Multiply => a * b,
                    Self::Min => minimum(a, b),
                    Self::Max => maximum(a, b),
                    Self::MinNumber => a.min(b),
                    Self::MaxNumber => a.max(b),
                    _ => a + b,
                };
                Scalar::rounded(value, ty.float_kind().unwrap_or(FloatKind::F64))
            }
            (Scalar::Int(a), Scalar::Int(b)) => {
                let value = match self {
                    Self::Multiply => a.wrapping_mul(b),
                    Self::And => a & b,
                    Self::Or => a | b,
                    Self::Xor => a ^ b,
                    Self::Min => a.min(b),
                    Self::Max => a.max(b),
                    Self::MinUnsigned => (a as u64).min(b as u64) as i64,
                    Self::MaxUnsigned => (a as u64).max(b as u64) as i64,
                    _ => a.wrapping_add(b),
                };
                Scalar::wrapped(value, width(ty))
            }
            _ if a.is_undefined() => a,
            _ => b,
        }
    }

    /// The result of reducing no elements of type `ty`.
    pub fn identity(self, ty: Type) -> Scalar {
        let greatest = i64::MAX.unbounded_shr(64 - width(ty));
        match self {
            Self::Min if ty.is_float() => Scalar::Float(f64::INFINITY),
            Self::Max if ty.is_float() => Scalar::Float(f64::NEG_INFINITY),
            Self::MinNumber | Self::MaxNumber => Scalar::Float(f64::NAN),
            Self::Min => Scalar::Int(greatest),
            Self::Max => Scalar::Int(!greatest),
            Self::Multiply => Scalar::number(1, ty),
            Self::And | Self::MinUnsigned => Scalar::number(-1, ty),
            Self::Add | Self::Or | Self::Xor | Self::MaxUnsigned | Self::Assign => Scalar::number(0, ty),
        }
    }
}
