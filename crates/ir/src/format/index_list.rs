//! `custom<DynamicIndexList>($dynamic, $static)`: a list such as `[%i, 4]`. A third argument `"()"` changes the brackets.

use super::Directive;
use crate::Attr;

pub(super) const DIRECTIVE: Directive = Directive::new(
    "DynamicIndexList",
    |p, slots| {
        let (open, close) = slots.text(2).unwrap_or("[]").split_at(1);
        let (operands, statics) = p.index_list(open, close)?;
        operands.into_iter().for_each(|operand| slots.add_operand(0, operand));
        slots.set_attr(1, Attr::i64_array(&statics));
        Ok(())
    },
    |p, arguments| {
        let (open, close) = arguments.text(2).unwrap_or("[]").split_at(1);
        let statics = arguments.attr(1).and_then(|attr| attr.as_i64_array()).unwrap_or_default();
        p.index_list(open, arguments.values(0), statics, close);
    },
);
