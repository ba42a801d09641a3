//! The dialect's enum attributes.

use tenbuf_ir::enum_attr;

enum_attr! {
    /// How `arith.cmpi` compares.
    pub enum Predicate: i64 {
        Eq = "eq", Ne = "ne", Slt = "slt", Sle = "sle", Sgt = "sgt", Sge = "sge",
        Ult = "ult", Ule = "ule", Ugt = "ugt", Uge = "uge",
    }
}

enum_attr! {
    /// How `arith.cmpf` compares. With a NaN, an `o` case is false and a `u` case is true.
    pub enum FloatPredicate: i64 {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", Uno = "uno", True = "true",
    }
}

enum_attr! {
    /// Which way a float that does not fit goes.
    pub enum Rounding: i32 {
        ToNearestEven = "to_nearest_even", Downward = "downward", Upward = "upward", TowardZero = "toward_zero",
        ToNearestAway = "to_nearest_away",
    }
}

enum_attr! {
    /// The liberties that may be taken with a float op.
    pub struct FastMath = "arith.fastmath", "," {
        "none" = 0, "fast" = 127, "reassoc" = 1, "nnan" = 2, "ninf" = 4, "nsz" = 8, "arcp" = 16, "contract" = 32, "afn" = 64,
    }
}

enum_attr! {
    /// The ways in which an integer op is promised not to overflow.
    pub struct Overflow = "arith.overflow", ", " { "none" = 0, "nsw" = 1, "nuw" = 2 }
}
