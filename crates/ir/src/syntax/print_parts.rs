//! The pieces from which an op's own printer is put together. None writes a space unless it says so.

use smallvec::SmallVec;

use super::OpPrinter;
use crate::registry::Grouping;
use crate::{Attr, Block, DYNAMIC, Dict, Ident, Op, Type, Value};

impl OpPrinter<'_> {
    /// Writes each item, with commas between.
    #[inline]
    pub fn separated<T>(&mut self, items: impl IntoIterator<Item = T>, mut print: impl FnMut(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text(", ");
            }
            print(self, item);
        }
    }

    /// Writes `%name`.
    #[inline]
    pub fn value(&mut self, value: Value) {
        self.names.write_use(self.ir(), value, &mut self.out);
    }

    /// The `%name` of `value`, for text that is written through a plain [`Printer`](crate::text::Printer).
    pub fn name_of(&self, value: Value) -> String {
        crate::text::Printer::inline(|out| self.names.write_use(self.ir(), value, out))
    }

    /// Writes `%a, %b`.
    pub fn values(&mut self, values: &[Value]) {
        self.separated(values, |p, &value| p.value(value));
    }

    /// Writes the types of `values`.
    pub fn types_of(&mut self, values: &[Value]) {
        let ir = self.ir();
        self.separated(values, |p, value| p.ty(value.ty(ir)));
    }

    /// Writes `%a, %b : t, u`, or nothing.
    pub fn typed_values(&mut self, values: &[Value]) {
        if !values.is_empty() {
            self.values(values);
            self.text(" : ");
            self.types_of(values);
        }
    }

    /// Writes `(inputs' types) -> results' types`.
    pub fn functional_type(&mut self, inputs: &[Value], results: &[Value]) {
        let (inputs, results) = (self.collect_types(inputs), self.collect_types(results));
        self.function_type(&inputs, &results);
    }

    /// Writes ` -> t` or ` -> (t, u)` for the types of `results`, or nothing.
    pub fn arrow_types(&mut self, results: &[Value]) {
        if !results.is_empty() {
            let types = self.collect_types(results);
            self.text(" -> ");
            self.result_types(&types);
        }
    }

    fn collect_types(&self, values: &[Value]) -> SmallVec<[Type; 8]> {
        values.iter().map(|value| value.ty(self.ir())).collect()
    }

    /// Writes `[%i, 4]`: `statics`, with the next of `values` wherever one is [`DYNAMIC`].
    pub fn index_list(&mut self, open: &str, values: &[Value], statics: &[i64], close: &str) {
        let mut values = values.iter();
        self.text(open);
        self.separated(statics, |p, &entry| match (entry == DYNAMIC).then(|| values.next()).flatten() {
            Some(&value) => p.value(value),
            None => p.int(entry),
        });
        self.text(close);
    }

    /// Writes `(%a = %x, %b = %y)`.
    pub fn assignments(&mut self, arguments: &[Value], initial: &[Value]) {
        self.text("(");
        self.separated(arguments.iter().zip(initial), |p, (&argument, &value)| {
            p.value(argument);
            p.text(" = ");
            p.value(value);
        });
        self.text(")");
    }

    /// Writes `%name: type {attrs}`, and the location if locations are asked for.
    pub fn typed_argument(&mut self, argument: Value, attrs: Dict) {
        let ir = self.ir();
        self.value(argument);
        self.text(": ");
        self.ty(argument.ty(ir));
        if !attrs.is_empty() {
            self.text(" ");
            self.entries(attrs.entries().iter().copied());
        }
        if self.options().debug_info {
            self.text(" ");
            self.argument_location(ir.location_attr(argument.loc(ir)));
        }
    }

    /// Writes `^bb1`.
    pub fn successor(&mut self, block: Block) {
        self.text("^bb");
        self.out.int(self.names.blocks[block].into());
    }

    /// Writes ` {a = 1}`, or nothing. Segment sizes, attributes at their default and `elided` are left out.
    #[inline]
    pub fn attr_dict(&mut self, op: Op, elided: &[&str]) {
        self.prefixed_attrs(" ", op, elided);
    }

    /// Writes ` attributes {a = 1}`, or nothing, leaving out the same as [`OpPrinter::attr_dict`].
    pub fn attr_dict_with_keyword(&mut self, op: Op, elided: &[&str]) {
        self.prefixed_attrs(" attributes ", op, elided);
    }

    fn prefixed_attrs(&mut self, prefix: &str, op: Op, elided: &[&str]) {
        let (attrs, defaults) = (op.attrs(self.ir()), op.kind(self.ir()).info().defaults);
        if attrs == defaults {
            return;
        }
        let is_shown = |entry: &(Ident, Attr)| {
            let name = entry.0.as_str();
            !(elided.contains(&name)
                || name == Grouping::OPERAND_SIZES
                || name == Grouping::RESULT_SIZES
                || defaults.entries().contains(entry))
        };
        let mut shown = attrs.entries().iter().copied().filter(is_shown).peekable();
        if shown.peek().is_some() {
            self.text(prefix);
            self.entries(shown);
        }
    }
}
