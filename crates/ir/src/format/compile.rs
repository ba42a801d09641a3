//! From a format string to its elements. A mistake here is a dialect author's, so it panics.

use super::{Element, Format, Item, Part, Values, index_list};
use crate::decl::{FieldRef, OpDef};

struct Compiler {
    def: &'static OpDef,
    rest: &'static str,
    spelled_attrs: Vec<&'static str>,
    /// MLIR spaces a format by looking at the previous element alone, whether or not that was printed.
    wants_space: bool,
    after_punctuation: bool,
}

impl Format {
    pub(crate) fn compile(def: &'static OpDef, text: &'static str) -> Format {
        let mut compiler =
            Compiler { def, rest: text.trim(), spelled_attrs: Vec::new(), wants_space: true, after_punctuation: false };
        let items = compiler.items(&mut None);
        if !compiler.rest.is_empty() {
            compiler.fail("an element");
        }
        Format { items, spelled_attrs: compiler.spelled_attrs }
    }
}

impl Compiler {
    fn fail(&self, wanted: &str) -> ! {
        panic!("in the format of {}: expected {wanted} at `{}`", self.def.name, self.rest)
    }

    fn advance(&mut self, bytes: usize) -> &'static str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest.trim_start();
        taken
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.starts_with(token) && !self.advance(token.len()).is_empty()
    }

    fn expect(&mut self, token: &str) {
        if !self.eat(token) {
            self.fail(token);
        }
    }

    fn word(&mut self) -> &'static str {
        self.advance(self.rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(self.rest.len()))
    }

    fn quoted(&mut self, quote: char) -> Option<&'static str> {
        let inside = self.rest.strip_prefix(quote)?;
        let length = inside.find(quote).unwrap_or_else(|| self.fail("a closing quote"));
        self.advance(length + 2);
        Some(&inside[..length])
    }

    fn items(&mut self, anchor: &mut Option<Part>) -> Vec<Item> {
        let mut items = Vec::new();
        while !(self.rest.is_empty() || self.rest.starts_with([')', '|'])) {
            let before = (self.wants_space, self.after_punctuation);
            let mut element = self.element();
            if self.eat("^") {
                *anchor = element.first_part();
            }
            // A flag inside a group is shown by the group's other elements.
            if let Element::Part(Part::Attr(index)) = element
                && self.def.attrs[index].spec.is_flag
                && !items.is_empty()
            {
                (self.wants_space, self.after_punctuation) = before;
                items.push(Item { element, space: false });
                continue;
            }
            let space = self.space_before(&mut element);
            items.push(Item { element, space });
        }
        items
    }

    fn space_before(&mut self, element: &mut Element) -> bool {
        let (wanted, after_punctuation) = (self.wants_space, self.after_punctuation);
        match element {
            Element::Literal(text) => {
                let hugging = if after_punctuation { ">)}]," } else { "<>(){}[]," };
                self.wants_space = !(text.len() == 1 && "<({[".contains(*text));
                self.after_punctuation = !text.starts_with(|c: char| c.is_alphabetic() || c == '_');
                wanted && !(text.len() == 1 && hugging.contains(*text))
            }
            Element::Blank("\\n") | Element::Group { .. } | Element::Clauses(_) => false,
            Element::Blank(text) => {
                (self.wants_space, self.after_punctuation) = (false, text.is_empty());
                false
            }
            Element::AttrDict { .. } => {
                self.after_punctuation = false;
                false
            }
            _ => {
                (self.wants_space, self.after_punctuation) = (true, false);
                wanted || !after_punctuation
            }
        }
    }

    fn element(&mut self) -> Element {
        if let Some(text) = self.quoted('`') {
            return if matches!(text, "" | " " | "\\n") { Element::Blank(text) } else { Element::Literal(text) };
        }
        if self.eat("(") {
            return self.group();
        }
        if self.eat("attr-dict") {
            return Element::AttrDict { keyword: self.eat("-with-keyword") };
        }
        if self.eat("functional-type(") {
            let inputs = self.values();
            self.expect(",");
            let results = self.values();
            self.expect(")");
            return Element::FunctionalType(inputs, results);
        }
        if self.eat("qualified(") {
            let part = self.part();
            self.expect(")");
            return if let Part::Attr(index) = part { Element::Qualified(index) } else { Element::Part(part) };
        }
        if self.eat("oilist") {
            self.expect("(");
            let mut clauses = vec![self.items(&mut None)];
            while self.eat("|") {
                clauses.push(self.items(&mut None));
            }
            self.expect(")");
            return Element::Clauses(clauses);
        }
        if self.eat("custom<") { self.custom() } else { Element::Part(self.part()) }
    }

    fn group(&mut self) -> Element {
        let mut anchor = None;
        let then = self.items(&mut anchor);
        self.expect(")");
        let mut otherwise = Vec::new();
        if self.eat(":") {
            self.expect("(");
            otherwise = self.items(&mut None);
            self.expect(")");
        }
        self.expect("?");
        Element::Group { then, otherwise, anchor: anchor.unwrap_or_else(|| self.fail("an anchor in the first branch")) }
    }

    fn custom(&mut self) -> Element {
        let name = self.word();
        let known = self.def.directives.iter().chain([&index_list::DIRECTIVE]).find(|directive| directive.name == name);
        let directive = *known.unwrap_or_else(|| self.fail(&format!("`{name}` among the op's directives")));
        self.expect(">");
        self.expect("(");
        let mut parts = Vec::new();
        while !self.eat(")") {
            parts.push(self.part());
            self.eat(",");
        }
        Element::Custom(directive, parts)
    }

    fn part(&mut self) -> Part {
        if let Some(text) = self.quoted('"') {
            return Part::Text(text);
        }
        if self.eat("attr-dict") {
            return Part::Attrs;
        }
        if self.eat("operands") {
            return Part::Operands(Values::AllOperands);
        }
        let part = if self.eat("type(") {
            Part::Types(self.values())
        } else if self.eat("ref(") {
            self.part()
        } else {
            return self.field();
        };
        self.expect(")");
        part
    }

    fn field(&mut self) -> Part {
        self.expect("$");
        let (def, name) = (self.def, self.word());
        match FieldRef::find(def, name) {
            Some(FieldRef::Value(index)) => Part::Operands(Values::Field(index)),
            Some(FieldRef::Attr(index)) => {
                self.spelled_attrs.push(name);
                Part::Attr(index)
            }
            None => (def.regions.iter().position(|field| field.name == name).map(Part::Region))
                .or_else(|| def.successors.iter().position(|field| field.name == name).map(Part::Successor))
                .unwrap_or_else(|| self.fail(&format!("a declared field, not `{name}`"))),
        }
    }

    fn values(&mut self) -> Values {
        if self.eat("results") {
            return Values::AllResults;
        }
        match self.part() {
            Part::Operands(values) => values,
            _ => self.fail("operands or results"),
        }
    }
}

impl Element {
    /// The part whose presence decides whether this element is printed.
    pub(super) fn first_part(&self) -> Option<Part> {
        match self {
            Self::Part(part) | Self::Group { anchor: part, .. } => Some(*part),
            Self::Qualified(index) => Some(Part::Attr(*index)),
            Self::FunctionalType(inputs, _) => Some(Part::Types(*inputs)),
            // Of an index list, the static half is there whenever the dynamic half is.
            Self::Custom(_, parts) => {
                parts.iter().find(|part| matches!(part, Part::Attr(_))).or(parts.first()).copied()
            }
            _ => None,
        }
    }
}
