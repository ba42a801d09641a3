//! The dialect's attributes.

use tenbuf_ir::attr_types;
use tenbuf_ir::decl::*;

enum_attr! {
    /// Whether the iterations of a loop are independent.
    pub enum IteratorType = "linalg.iterator_type" { Parallel = "parallel", Reduction = "reduction" }
}

enum_attr! {
    /// How integers are converted to the element type of the output.
    pub enum TypeFn = "linalg.type_fn" { CastSigned = "cast_signed", CastUnsigned = "cast_unsigned" }
}

enum_attr! {
    /// The output tile size and filter size of a Winograd convolution.
    pub enum WinogradConv2DFmr: i32 { F23 = "F_2_3", F43 = "F_4_3", F25 = "F_2_5" }
}

/// Declares the scalar functions by arity, and `ElementwiseKind` as all of them.
macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident = $attr:literal, $arity:literal { $($case:ident = $word:literal),* $(,)? })*) => {
        $(enum_attr! { $(#[$doc])* pub enum $name = $attr { $($case = $word),* } })*

        enum_attr! {
            /// The scalar function that `linalg.elementwise` applies.
            pub enum ElementwiseKind = "linalg.elementwise_kind" { $($($case = $word,)*)* }
        }

        $(impl From<$name> for ElementwiseKind {
            fn from(function: $name) -> Self {
                match function {
                    $($name::$case => Self::$case,)*
                }
            }
        })*

        impl ElementwiseKind {
            /// How many arguments the function takes.
            pub fn arity(self) -> usize {
                match self {
                    $($(Self::$case)|* => $arity,)*
                }
            }
        }
    };
}

functions! {
    /// A scalar function of one argument.
    UnaryFn = "linalg.unary_fn", 1 {
        Exp = "exp", Log = "log", Abs = "abs", Ceil = "ceil", Floor = "floor", NegF = "negf",
        Reciprocal = "reciprocal", Round = "round", Sqrt = "sqrt", Rsqrt = "rsqrt", Square = "square",
        Tanh = "tanh", Erf = "erf",
    }
    /// A scalar function of two arguments.
    BinaryFn = "linalg.binary_fn", 2 {
        Add = "add", Sub = "sub", Mul = "mul", Div = "div", DivUnsigned = "div_unsigned",
        MaxSigned = "max_signed", MinSigned = "min_signed", MaxUnsigned = "max_unsigned",
        MinUnsigned = "min_unsigned", PowF = "powf",
    }
    /// A scalar function of three arguments.
    TernaryFn = "linalg.ternary_fn", 3 { Select = "select" }
}

/// `attr`, if it is an array whose items all pass `test`.
fn array_of(attr: Attr, test: fn(Attr) -> bool) -> Option<&'static [Attr]> {
    attr.as_array().filter(|items| items.iter().all(|&item| test(item)))
}

attr_types! {
    /// An array of [`IteratorType`]s.
    IteratorsAttr("Iterator type should be an enum."): &'static [Attr] =
        |attr| array_of(attr, |item| IteratorType::get(item).is_some()), &'a [Attr] => Attr::array;
    /// An array of affine maps. Unlike [`AffineMapArrayAttr`] it is checked without allocating.
    MapsAttr("AffineMap array attribute"): &'static [Attr] =
        |attr| array_of(attr, |item| item.as_affine_map().is_some()), &'a [Attr] => Attr::array;
    /// A step for each dimension of a sliding window.
    StepsAttr("64-bit signless int elements attribute"): Attr =
        |attr| attr.as_dense().filter(|dense| dense.ty().element() == Type::i64()).map(|_| attr), Attr => |attr| attr;
}
