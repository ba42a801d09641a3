//! An attribute, and an op that cannot work in the buffer of its source.

use tenbuf::interp::semantics;
use tenbuf::ir::bufferize::{Bufferizable, DestinationStyleModel, register_model};
use tenbuf::ir::{Attr, DialectSyntax, attr_types, inventory, op};

inventory::submit! {
    DialectSyntax::attr(
        "toy.shift",
        |parser| Ok(vec![Attr::i64(parser.angled(|parser| parser.integer())?)]),
        |params, printer| printer.angled("", |printer| printer.attr_without_type(params[0])),
    )
}

attr_types! {
    /// `#toy.shift<N>`: a distance in elements.
    ShiftAttr("a #toy.shift"):
        i64 = |attr| attr.as_dialect().filter(|it| it.name.as_str() == "toy.shift")?.params.first()?.as_int(),
        i64 => |places| Attr::dialect("toy.shift", &[Attr::i64(places)]);
}

op! {
    /// Puts the elements of `source` in `dest`, each `shift` places later in row-major order, wrapping round.
    pub struct Rotate = "toy.rotate" {
        operands: { source: Shaped, dest: Shaped },
        results: { result: Optional(SameAs("dest")) },
        attrs: { shift: ShiftAttr },
        traits: [Reads("source"), Writes("dest"), DestinationStyle("dest")],
        format: "$source `by` $shift `into` $dest attr-dict `:` functional-type(operands, results)",
        verify: crate::abs::verify_map,
    }
}

register_model!(Bufferizable: DestinationStyleModel::new().overwriting() => Rotate);

semantics! {
    Run { "toy.rotate" => |m, op| crate::abs::map(m, op, Rotate(op).shift(m.ir), |same| same) }
}
