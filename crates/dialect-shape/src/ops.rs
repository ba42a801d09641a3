//! The ops that compute shapes and sizes.

use tenbuf_ir::decl::*;

use crate::types::*;

tenbuf_ir::attr_types! {
    /// Dense elements of type `index`.
    IndexElementsAttr("index elements attribute"): tenbuf_ir::Dense =
        |attr| attr.as_dense().filter(|dense| dense.ty().element().is_index()),
        &'a [i64] => |extents| {
            let values: Vec<Attr> = extents.iter().map(|&extent| Attr::index(extent)).collect();
            Attr::dense(Type::tensor(&[values.len() as i64], Type::index()), &values)
        };
}

macro_rules! binary {
    ($($(#[$doc:meta])* $view:ident = $name:literal, $test:ident, $wanted:ident, [$($extra:ident)?] $(, $verify:ident)?;)*) => {
        op! {$(
            $(#[$doc])*
            pub struct $view = $name {
                operands: { lhs: Is($test, $wanted), rhs: Is($test, $wanted) },
                results: { result: Is($test, $wanted) },
                traits: [Pure $(, $extra)?],
                format: "$lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)",
                $(verify: $verify,)?
            }
        )*}
    };
}

binary! {
    /// The sum of two sizes.
    Add = "shape.add", is_size, SIZE, [Commutative], verify_size_result;
    /// The product of two sizes.
    Mul = "shape.mul", is_size, SIZE, [Commutative], verify_size_result;
    /// The quotient of two sizes, rounded down.
    Div = "shape.div", is_size, SIZE, [], verify_size_result;
    /// The larger of two sizes, or of each pair of extents.
    Max = "shape.max", is_shape_or_size, SHAPE_OR_SIZE, [Commutative], verify_extremum;
    /// The smaller of two sizes, or of each pair of extents.
    Min = "shape.min", is_shape_or_size, SHAPE_OR_SIZE, [Commutative], verify_extremum;
    /// The extents of `lhs`, then those of `rhs`.
    Concat = "shape.concat", is_shape, SHAPE, [];
}

op! {
    /// A constant shape.
    pub struct ConstShape = "shape.const_shape" {
        results: { result: Is(is_shape, SHAPE) },
        attrs: { shape: IndexElementsAttr },
        traits: [Pure, Constant],
        parse: parse_const_shape,
        print: print_const_shape,
        verify: |ir, op| {
            let inferred = Type::tensor(&[ConstShape(op).shape(ir).len() as i64], Type::index());
            verify_inferred(ir, op, inferred, |inferred, result| result == inferred || result == shape_type())
        },
    }

    /// A constant size.
    pub struct ConstSize = "shape.const_size" {
        results: { result: Exactly(size_type) },
        attrs: { value: IndexAttr },
        traits: [Pure, Constant],
        format: "$value attr-dict",
        names: |ir, op, name| name(op.result(ir, 0), &format!("c{}", ConstSize(op).value(ir))),
    }

    /// The shape of a value.
    pub struct ShapeOf = "shape.shape_of" {
        operands: { arg: Is(is_value, VALUE) },
        results: { result: Is(is_shape, SHAPE) },
        traits: [Pure],
        format: "$arg attr-dict `:` type($arg) `->` type($result)",
        verify: |ir, op| {
            verify_shape_result(ir, op)?;
            let count = ShapeOf(op).arg(ir).ty(ir).rank().map_or(DYNAMIC, |rank| rank as i64);
            verify_inferred(ir, op, Type::tensor(&[count], Type::index()), are_compatible)
        },
    }

    /// The shape that all of `shapes` broadcast to.
    pub struct Broadcast = "shape.broadcast" {
        operands: { shapes: [Is(is_shape, SHAPE)] },
        results: { result: Is(is_shape, SHAPE) },
        optional: { error: StrAttr },
        traits: [Pure, Commutative],
        format: "$shapes attr-dict `:` type($shapes) `->` type($result)",
        verify: verify_shape_result,
    }

    /// Whether all of `shapes` broadcast to one shape.
    pub struct IsBroadcastable = "shape.is_broadcastable" {
        operands: { shapes: [Is(is_shape, SHAPE)] },
        results: { result: I1 },
        traits: [Commutative],
        format: "$shapes attr-dict `:` type($shapes)",
    }

    /// Whether all of `shapes` are equal.
    pub struct ShapeEq = "shape.shape_eq" {
        operands: { shapes: [Is(is_shape, SHAPE)] },
        results: { result: I1 },
        traits: [Pure, Commutative],
        format: "$shapes attr-dict `:` type($shapes)",
    }

    /// A shape that takes each extent from any one of `inputs`.
    pub struct AnyOp = "shape.any" {
        operands: { inputs: [Is(is_shape, SHAPE)] },
        results: { result: Is(is_shape, SHAPE) },
        traits: [Pure, Commutative],
        format: "$inputs attr-dict `:` type($inputs) `->` type($result)",
    }

    /// All that is known of two shapes or sizes that must be equal.
    pub struct Meet = "shape.meet" {
        operands: { arg0: Is(is_any, ANY), arg1: Is(is_any, ANY) },
        results: { result: Is(is_any, ANY) },
        optional: { error: StrAttr },
        traits: [Commutative],
        format: "$arg0 `,` $arg1 (`,` `error` `=` $error^)? attr-dict `:` type($arg0) `,` type($arg1) `->` type($result)",
        verify: verify_meet,
    }

    /// The shape with these extents.
    pub struct FromExtents = "shape.from_extents" {
        operands: { extents: [Is(is_size, SIZE)] },
        results: { shape: Exactly(shape_type) },
        traits: [Pure],
        format: "$extents attr-dict `:` type($extents)",
    }

    /// The shape whose extents a tensor holds.
    pub struct FromExtentTensor = "shape.from_extent_tensor" {
        operands: { input: Is(is_extent_tensor, "1D tensor of index values") },
        results: { result: Exactly(shape_type) },
        traits: [Pure],
        format: "$input attr-dict `:` type($input)",
    }

    /// The extents of a shape, as a tensor.
    pub struct ToExtentTensor = "shape.to_extent_tensor" {
        operands: { input: Is(is_shape, SHAPE) },
        results: { result: Is(|ty| ty.is_tensor() && ty.element().is_index(), "tensor of index values") },
        traits: [Pure],
        format: "$input attr-dict `:` type($input) `->` type($result)",
    }

    /// The number of extents.
    pub struct Rank = "shape.rank" {
        operands: { shape: Is(is_shape, SHAPE) },
        results: { rank: Is(is_size, SIZE) },
        traits: [Pure],
        format: "$shape attr-dict `:` type($shape) `->` type($rank)",
        verify: verify_size_result,
    }

    /// The product of the extents.
    pub struct NumElements = "shape.num_elements" {
        operands: { shape: Is(is_shape, SHAPE) },
        results: { result: Is(is_size, SIZE) },
        traits: [Pure],
        format: "$shape attr-dict `:` type($shape) `->` type($result)",
        verify: verify_size_result,
    }

    /// One extent of a shaped value.
    pub struct Dim = "shape.dim" {
        operands: { value: Shaped, index: Is(is_size, SIZE) },
        results: { extent: Is(is_size, SIZE) },
        traits: [Pure],
        format: "$value `,` $index attr-dict `:` type($value) `,` type($index) `->` type($extent)",
    }

    /// One extent of a shape.
    pub struct GetExtent = "shape.get_extent" {
        operands: { shape: Is(is_shape, SHAPE), dim: Is(is_size, SIZE) },
        results: { extent: Is(is_size, SIZE) },
        traits: [Pure],
        format: "$shape `,` $dim attr-dict `:` type($shape) `,` type($dim) `->` type($extent)",
        verify: verify_size_result,
    }

    /// The extents before `index`, and the rest. A negative index counts from the end.
    pub struct SplitAt = "shape.split_at" {
        operands: { operand: Is(is_shape, SHAPE), index: Is(is_size, SIZE) },
        results: { head: Is(is_shape, SHAPE), tail: Is(is_shape, SHAPE) },
        traits: [Pure],
        names: name_by_fields,
    }

    /// An index as a size.
    pub struct IndexToSize = "shape.index_to_size" {
        operands: { arg: Index },
        results: { result: Exactly(size_type) },
        traits: [Pure],
        format: "$arg attr-dict",
    }

    /// A size as an index.
    pub struct SizeToIndex = "shape.size_to_index" {
        operands: { arg: Is(is_size, SIZE) },
        results: { result: Index },
        traits: [Pure],
        format: "$arg attr-dict `:` type($arg)",
    }

    /// A value paired with a shape.
    pub struct WithShape = "shape.with_shape" {
        operands: { operand: Is(is_value, VALUE), shape: Is(is_shape, SHAPE) },
        results: { result: Exactly(value_shape_type) },
        traits: [Pure],
        format: "$operand `,` $shape attr-dict `:` type($operand) `,` type($shape)",
    }

    /// The value of a pair.
    pub struct ValueOf = "shape.value_of" {
        operands: { arg: Exactly(value_shape_type) },
        results: { result: Shaped },
        traits: [Pure],
        format: "$arg attr-dict `:` type($result)",
    }

    /// The shape whose extents are the elements of a value.
    pub struct ValueAsShape = "shape.value_as_shape" {
        operands: { arg: Is(holds_extents, "1D tensor of integer or index values or a value with a shape") },
        results: { result: Is(is_shape, SHAPE) },
        traits: [Pure],
        format: "$arg attr-dict `:` type($arg) `->` type($result)",
    }

    /// Prints its operand, and returns it.
    pub struct DebugPrint = "shape.debug_print" {
        operands: { input: Is(is_shape_or_size, SHAPE_OR_SIZE) },
        results: { output: Is(is_shape_or_size, SHAPE_OR_SIZE) },
    }
}

const ANY: &str = "any shape or size";

fn is_any(ty: Type) -> bool {
    is_shape(ty) || is_size(ty)
}

fn holds_extents(ty: Type) -> bool {
    let is_list = ty.is_tensor() && ty.rank() == Some(1);
    ty == value_shape_type() || (is_list && (ty.element().is_integer() || ty.element().is_index()))
}

fn parse_const_shape(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    p.attr_dict(state)?;
    let extents = p.list("[", "]", |p| {
        let loc = p.loc();
        p.attr()?.as_int().ok_or_else(|| Diagnostic::error(loc, "expected an integer extent"))
    })?;
    state.set_attr("shape", IndexElementsAttr::make(&extents));
    p.expect(":")?;
    state.results.push(p.ty()?);
    Ok(())
}

fn print_const_shape(p: &mut OpPrinter, op: Op) {
    let ir = p.ir();
    p.text(" ");
    p.attr_dict(op, &["shape"]);
    p.text("[");
    p.separated(ConstShape(op).shape(ir).iter(), |p, extent| p.attr_without_type(extent));
    p.text("] : ");
    p.types_of(op.results(ir));
}

/// An op that may be given an error must be able to return it.
fn verify_passes_errors(ir: &Ir, op: Op, wanted: Type, name: &str) -> Result<()> {
    ensure!(
        ir,
        op,
        !op.operand_types(ir).any(may_be_error) || op.result(ir, 0).ty(ir) == wanted,
        "if at least one of the operands can hold error values then the result must be of type `{name}` to propagate them"
    );
    Ok(())
}

fn verify_size_result(ir: &Ir, op: Op) -> Result<()> {
    verify_passes_errors(ir, op, size_type(), "size")
}

fn verify_shape_result(ir: &Ir, op: Op) -> Result<()> {
    verify_passes_errors(ir, op, shape_type(), "shape")
}

fn verify_inferred(ir: &Ir, op: Op, inferred: Type, fits: fn(Type, Type) -> bool) -> Result<()> {
    let result = op.result(ir, 0).ty(ir);
    ensure!(
        ir,
        op,
        fits(inferred, result),
        "inferred type(s) '{inferred}' are incompatible with return type(s) of operation '{result}'"
    );
    Ok(())
}

/// Whether one shape, or one size, can have both types.
fn are_compatible(a: Type, b: Type) -> bool {
    is_size(a) == is_size(b) && (!(a.is_tensor() && b.is_tensor()) || a.is_shape_compatible(b))
}

fn verify_extremum(ir: &Ir, op: Op) -> Result<()> {
    let (lhs, rhs) = (op.operand(ir, 0).ty(ir), op.operand(ir, 1).ty(ir));
    verify_inferred(ir, op, if lhs == rhs { lhs } else { size_type() }, |a, b| a == b)
}

fn verify_meet(ir: &Ir, op: Op) -> Result<()> {
    let (a, b) = (op.operand(ir, 0).ty(ir), op.operand(ir, 1).ty(ir));
    ensure!(ir, op, is_size(a) == is_size(b), "requires all sizes or shapes");
    ensure!(ir, op, are_compatible(a, b), "unequal shape cardinality");
    let inferred = if may_be_error(b) || (a.is_tensor() && !a.has_static_shape()) { b } else { a };
    verify_inferred(ir, op, inferred, are_compatible)
}
