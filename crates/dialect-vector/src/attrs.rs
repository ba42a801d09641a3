//! The dialect's attributes.

use tenbuf_ir::decl::*;
use tenbuf_ir::{AttrKind, attr_types};

enum_attr! {
    /// How a reduction combines two elements.
    pub enum CombiningKind = "vector.kind" {
        Add = "add", Mul = "mul", MinUI = "minui", MinSI = "minsi", MinNumF = "minnumf", MaxUI = "maxui",
        MaxSI = "maxsi", MaxNumF = "maxnumf", And = "and", Or = "or", Xor = "xor", MinimumF = "minimumf",
        MaximumF = "maximumf",
    }
}

enum_attr! {
    /// What a contraction does along one of its loops.
    pub enum IteratorType = "vector.iterator_type" { Parallel = "parallel", Reduction = "reduction" }
}

enum_attr! {
    /// What `vector.print` writes after its value.
    pub enum Punctuation = "vector.punctuation" {
        None = "no_punctuation", NewLine = "newline", Comma = "comma", Open = "open", Close = "close",
    }
}

impl CombiningKind {
    /// Whether it can combine two scalars of type `element`.
    pub fn supports(self, element: Type) -> bool {
        match self {
            Self::Add | Self::Mul => element.is_int_or_index() || element.is_float(),
            Self::MinNumF | Self::MaxNumF | Self::MinimumF | Self::MaximumF => element.is_float(),
            _ => element.is_int_or_index(),
        }
    }
}

attr_types! {
    /// A string that need not be UTF-8.
    BytesAttr("string attribute"): &'static [u8] =
        |attr| if let AttrKind::Str { bytes, .. } = *attr.kind() { Some(bytes) } else { None },
        &'a [u8] => |bytes| Attr::byte_string(bytes, None);
    /// An array of `true` and `false`.
    BoolArrayAttr("1-bit boolean array attribute"): Vec<bool> =
        |attr| attr.as_array()?.iter().map(|item| item.as_bool()).collect(),
        &'a [bool] => |flags| Attr::array(&flags.iter().map(|&flag| Attr::bool(flag)).collect::<Vec<_>>());
    /// An array of [`IteratorType`]s.
    IteratorTypesAttr("Iterator type should be an enum."): Vec<IteratorType> =
        |attr| attr.as_array()?.iter().map(|&item| IteratorType::get(item)).collect(),
        &'a [IteratorType] => |types| Attr::array(&types.iter().map(|&it| IteratorType::make(it)).collect::<Vec<_>>());
    /// A number of bytes that is a power of two.
    AlignmentAttr("64-bit signless integer attribute whose value is positive and whose value is a power of two > 0"): i64 =
        |attr| I64Attr::get(attr).filter(|&bytes| u64::try_from(bytes).is_ok_and(u64::is_power_of_two)),
        i64 => Attr::i64;
}
