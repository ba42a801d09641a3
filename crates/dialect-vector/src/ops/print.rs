//! Writing values to the standard output.

use tenbuf_ir::decl::*;

use crate::{BytesAttr, Punctuation};

const PRINTABLE: TypeRule = TypeRule::Is(
    |ty| ty.is_vector() || ty.is_int_or_index() || ty.is_float(),
    "a vector, an integer, an index or a float",
);

op! {
    /// Prints `source` and then `punctuation`, or else a string.
    pub struct Print = "vector.print" {
        operands: { source: Optional(PRINTABLE) },
        optional: { punctuation: Punctuation = "#vector.punctuation<newline>", stringLiteral: BytesAttr },
        traits: [SideEffect],
        format: "($source^ `:` type($source))? oilist(`str` $stringLiteral | `punctuation` $punctuation) attr-dict",
        verify: verify_print,
    }
}

fn verify_print(ir: &Ir, op: Op) -> Result<()> {
    let print = Print(op);
    let is_bare = print.source(ir).is_none() && print.punctuation(ir) == Punctuation::NewLine;
    ensure!(
        ir,
        op,
        is_bare || print.stringLiteral(ir).is_none(),
        "failed to verify that `source` or `punctuation` are not set when printing strings"
    );
    Ok(())
}
