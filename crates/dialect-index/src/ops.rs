//! The ops: their fields, syntax and verifiers.

use tenbuf_ir::decl::*;

enum_attr! {
    /// How `index.cmp` compares: `s` is signed and `u` unsigned.
    pub enum Predicate = bare "index.cmp_predicate" {
        Eq = "eq", Ne = "ne", Slt = "slt", Sle = "sle", Sgt = "sgt", Sge = "sge",
        Ult = "ult", Ule = "ule", Ugt = "ugt", Uge = "uge",
    }
}

macro_rules! binary {
    ($($(#[$doc:meta])* $view:ident = $name:literal $(, $extra:ident)?;)*) => {
        op! {$(
            $(#[$doc])*
            pub struct $view = $name {
                operands: { lhs: Index, rhs: Index },
                results: { result: Index },
                traits: [Pure $(, $extra)?],
                format: "$lhs `,` $rhs attr-dict",
            }
        )*}
    };
}

binary! {
    /// The wrapping sum.
    Add = "index.add", Commutative;
    /// The wrapping difference.
    Sub = "index.sub";
    /// The wrapping product.
    Mul = "index.mul", Commutative;
    /// The signed quotient, rounded towards zero.
    DivS = "index.divs";
    /// The unsigned quotient, rounded down.
    DivU = "index.divu";
    /// The signed quotient, rounded up.
    CeilDivS = "index.ceildivs";
    /// The unsigned quotient, rounded up.
    CeilDivU = "index.ceildivu";
    /// The signed quotient, rounded down.
    FloorDivS = "index.floordivs";
    /// The signed remainder.
    RemS = "index.rems";
    /// The unsigned remainder.
    RemU = "index.remu";
    /// The signed maximum.
    MaxS = "index.maxs", Commutative;
    /// The unsigned maximum.
    MaxU = "index.maxu", Commutative;
    /// The signed minimum.
    MinS = "index.mins", Commutative;
    /// The unsigned minimum.
    MinU = "index.minu", Commutative;
    /// A shift to the left.
    Shl = "index.shl";
    /// A shift to the right that keeps the sign.
    ShrS = "index.shrs";
    /// A shift to the right that fills with zeros.
    ShrU = "index.shru";
    /// Bitwise and.
    And = "index.and", Commutative;
    /// Bitwise or.
    Or = "index.or", Commutative;
    /// Bitwise exclusive or.
    XOr = "index.xor", Commutative;
}

op! {
    /// A conversion between an index and an integer that extends the sign.
    pub struct CastS = "index.casts" {
        operands: { input: Is(is_whole_number, "integer or index") },
        results: { output: Is(is_whole_number, "integer or index") },
        traits: [Pure],
        format: "$input attr-dict `:` type($input) `to` type($output)",
        verify: verify_cast,
    }

    /// A conversion between an index and an integer that extends with zeros.
    pub struct CastU = "index.castu" {
        operands: { input: Is(is_whole_number, "integer or index") },
        results: { output: Is(is_whole_number, "integer or index") },
        traits: [Pure],
        format: "$input attr-dict `:` type($input) `to` type($output)",
        verify: verify_cast,
    }

    /// A comparison.
    pub struct Cmp = "index.cmp" {
        operands: { lhs: Index, rhs: Index },
        results: { result: I1 },
        attrs: { pred: Predicate },
        traits: [Pure],
        format: "`` $pred `(` $lhs `,` $rhs `)` attr-dict",
    }

    /// The width of an index, in bits.
    pub struct SizeOf = "index.sizeof" {
        results: { result: Index },
        traits: [Pure],
        format: "attr-dict",
    }

    /// An `index` constant.
    pub struct Constant = "index.constant" {
        results: { result: Index },
        attrs: { value: IndexAttr },
        traits: [Pure, Trait::Constant],
        format: "attr-dict $value",
        names: |ir, op, name| name(op.result(ir, 0), &format!("idx{}", Constant(op).value(ir))),
    }

    /// An `i1` constant.
    pub struct BoolConstant = "index.bool.constant" {
        results: { result: I1 },
        attrs: { value: BoolAttr },
        traits: [Pure, Trait::Constant],
        format: "attr-dict $value",
        names: |ir, op, name| name(op.result(ir, 0), &BoolConstant(op).value(ir).to_string()),
    }
}

fn is_whole_number(ty: Type) -> bool {
    ty.is_integer() || ty.is_index()
}

fn verify_cast(ir: &Ir, op: Op) -> Result<()> {
    let (from, to) = (op.operand(ir, 0).ty(ir), op.result(ir, 0).ty(ir));
    ensure!(
        ir,
        op,
        from.is_index() != to.is_index(),
        "operand type '{from}' and result type '{to}' are cast incompatible"
    );
    Ok(())
}

tenbuf_ir::inventory::submit! {
    tenbuf_ir::interfaces::ConstantMaker::new("index", |b, value, ty| match IndexAttr::get(value) {
        Some(number) => ty.is_index().then(|| Constant::draft(number).value(b)),
        None => value.as_bool().filter(|_| ty == Type::i1()).map(|truth| BoolConstant::draft(truth).value(b)),
    })
}
