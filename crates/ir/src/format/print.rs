//! Writing an op by its format.

use super::{Element, Format, Item, Part, Values};
use crate::decl::{Arity, Trait};
use crate::syntax::{OpPrinter, RegionStyle};
use crate::{Attr, Block, Ir, Op, Region, Type, Value};

/// What a directive is to print. Each index is the position of an argument in `custom<..>(..)`.
pub struct Arguments<'a> {
    ir: &'a Ir,
    op: Op,
    parts: &'a [Part],
}

impl<'a> Arguments<'a> {
    /// The op that is being printed.
    pub fn op(&self) -> Op {
        self.op
    }

    /// The values of an operand argument, or those whose types a `type(..)` argument stands for.
    pub fn values(&self, index: usize) -> &'a [Value] {
        let (Part::Operands(values) | Part::Types(values)) = self.parts[index] else { panic!("not a value argument") };
        values.of(self.ir, self.op)
    }

    /// The types of a `type(..)` argument.
    pub fn types(&self, index: usize) -> Vec<Type> {
        self.values(index).iter().map(|value| value.ty(self.ir)).collect()
    }

    /// An attribute argument.
    pub fn attr(&self, index: usize) -> Option<Attr> {
        let Part::Attr(field) = self.parts[index] else { panic!("not an attribute argument") };
        attr(self.ir, self.op, field)
    }

    /// The regions of a region argument.
    pub fn regions(&self, index: usize) -> &'a [Region] {
        let Part::Region(field) = self.parts[index] else { panic!("not a region argument") };
        regions(self.ir, self.op, field)
    }

    /// The blocks of a successor argument.
    pub fn successors(&self, index: usize) -> &'a [Block] {
        let Part::Successor(field) = self.parts[index] else { panic!("not a successor argument") };
        successors(self.ir, self.op, field)
    }

    /// A string argument, if the directive was given one here.
    pub fn text(&self, index: usize) -> Option<&'static str> {
        if let Part::Text(text) = self.parts.get(index)? { Some(text) } else { None }
    }
}

impl Values {
    fn of(self, ir: &Ir, op: Op) -> &[Value] {
        let operand_fields = op.kind(ir).def().operands.len();
        match self {
            Self::Field(index) if index < operand_fields => &op.operands(ir)[op.operand_group(ir, index)],
            Self::Field(index) => &op.results(ir)[op.result_group(ir, index - operand_fields)],
            Self::AllOperands => op.operands(ir),
            Self::AllResults => op.results(ir),
        }
    }
}

fn attr(ir: &Ir, op: Op, field: usize) -> Option<Attr> {
    op.attr(ir, op.kind(ir).def().attrs[field].name)
}

fn one_or_rest<T>(all: &[T], field: usize, arity: Arity) -> &[T] {
    if arity == Arity::One { &all[field..=field] } else { &all[field..] }
}

fn regions(ir: &Ir, op: Op, field: usize) -> &[Region] {
    one_or_rest(op.regions(ir), field, op.kind(ir).def().regions[field].arity)
}

fn successors(ir: &Ir, op: Op, field: usize) -> &[Block] {
    one_or_rest(op.successors(ir), field, op.kind(ir).def().successors[field].arity)
}

impl Part {
    fn is_present(self, ir: &Ir, op: Op) -> bool {
        match self {
            Self::Operands(values) | Self::Types(values) => !values.of(ir, op).is_empty(),
            Self::Attr(field) => {
                let (kind, value) = (op.kind(ir), attr(ir, op, field));
                value.is_some() && value != kind.info().defaults.get(kind.def().attrs[field].name)
            }
            Self::Region(field) => regions(ir, op, field).iter().any(|region| !region.is_empty(ir)),
            Self::Successor(field) => !successors(ir, op, field).is_empty(),
            Self::Text(_) | Self::Attrs => false,
        }
    }
}

impl Format {
    pub(crate) fn print(&self, p: &mut OpPrinter, op: Op) {
        self.print_items(p, op, &self.items);
    }

    fn print_items(&self, p: &mut OpPrinter, op: Op, items: &[Item]) {
        let ir = p.ir();
        for item in items {
            if item.space {
                p.text(" ");
            }
            match &item.element {
                Element::Blank("\\n") => p.newline(),
                Element::Literal(text) | Element::Blank(text) => p.text(text),
                Element::Part(part) => print_part(p, op, *part),
                Element::Qualified(field) => attr(ir, op, *field).into_iter().for_each(|attr| p.attr(attr)),
                Element::AttrDict { keyword: false } => p.attr_dict(op, &self.spelled_attrs),
                Element::AttrDict { keyword: true } => p.attr_dict_with_keyword(op, &self.spelled_attrs),
                Element::FunctionalType(inputs, results) => p.functional_type(inputs.of(ir, op), results.of(ir, op)),
                Element::Custom(directive, parts) => (directive.print)(p, &Arguments { ir, op, parts }),
                Element::Group { then, otherwise, anchor } => {
                    self.print_items(p, op, if anchor.is_present(ir, op) { then } else { otherwise });
                }
                Element::Clauses(clauses) => {
                    for clause in clauses {
                        if clause
                            .iter()
                            .filter_map(|item| item.element.first_part())
                            .any(|part| part.is_present(ir, op))
                        {
                            self.print_items(p, op, clause);
                        }
                    }
                }
            }
        }
    }
}

fn print_part(p: &mut OpPrinter, op: Op, part: Part) {
    let ir = p.ir();
    match part {
        Part::Operands(values) => p.values(values.of(ir, op)),
        Part::Types(values) => p.types_of(values.of(ir, op)),
        Part::Attr(field) => {
            let spec = &op.kind(ir).def().attrs[field].spec;
            if let Some(attr) = attr(ir, op, field).filter(|_| !spec.is_flag) {
                (spec.print)(attr, p);
            }
        }
        Part::Region(field) => p.separated(regions(ir, op, field), |p, &region| {
            let last = region.entry(ir).and_then(|block| block.last(ir));
            let implied = op.has(ir, Trait::ImplicitTerminator(""))
                && last.is_some_and(|last| last.operands(ir).is_empty() && last.attrs(ir).is_empty());
            p.region(region, RegionStyle::FULL.terminators(!implied));
        }),
        Part::Successor(field) => p.separated(successors(ir, op, field), |p, &block| p.successor(block)),
        Part::Text(_) | Part::Attrs => unreachable!("only a directive takes these"),
    }
}
