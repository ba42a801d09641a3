//! Reading an op by its format.

use smallvec::SmallVec;

use super::{Element, Format, Item, Part, Values};
use crate::decl::{Arity, OpDef, infer_types};
use crate::registry::Grouping;
use crate::syntax::{OpParser, Operand};
use crate::{Attr, Block, Diagnostic, OpState, Region, Result, Type};

/// What has been read for one operand or result field.
#[derive(Default)]
struct Pending {
    operands: SmallVec<[Operand; 2]>,
    types: SmallVec<[Type; 2]>,
    typed: bool,
}

struct Reading<'s> {
    def: &'static OpDef,
    state: &'s mut OpState,
    /// One per operand and result field, then one for `operands` and one for `results`.
    pending: SmallVec<[Pending; 8]>,
    regions: SmallVec<[(usize, Region); 2]>,
}

/// Where a directive puts what it reads. Each index is the position of an argument in `custom<..>(..)`.
pub struct Slots<'r, 's> {
    reading: &'r mut Reading<'s>,
    parts: &'r [Part],
}

impl Slots<'_, '_> {
    fn pending(&mut self, index: usize) -> &mut Pending {
        let (Part::Operands(values) | Part::Types(values)) = self.parts[index] else { panic!("not a value argument") };
        self.reading.pending(values)
    }

    fn attr_name(&self, index: usize) -> &'static str {
        let Part::Attr(field) = self.parts[index] else { panic!("not an attribute argument") };
        self.reading.def.attrs[field].name
    }

    /// Appends an operand.
    pub fn add_operand(&mut self, index: usize, operand: Operand) {
        self.pending(index).operands.push(operand);
    }

    /// The operands read so far.
    pub fn operands(&mut self, index: usize) -> &[Operand] {
        &self.pending(index).operands
    }

    /// Appends a type.
    pub fn add_type(&mut self, index: usize, ty: Type) {
        let pending = self.pending(index);
        pending.types.push(ty);
        pending.typed = true;
    }

    /// The types read so far.
    pub fn types(&mut self, index: usize) -> &[Type] {
        &self.pending(index).types
    }

    /// Sets an attribute.
    pub fn set_attr(&mut self, index: usize, value: Attr) {
        self.reading.state.set_attr(self.attr_name(index), value);
    }

    /// An attribute that was read earlier.
    pub fn attr(&self, index: usize) -> Option<Attr> {
        self.reading.state.attr(self.attr_name(index))
    }

    /// Appends a region.
    pub fn add_region(&mut self, index: usize, region: Region) {
        let Part::Region(field) = self.parts[index] else { panic!("not a region argument") };
        self.reading.regions.push((field, region));
    }

    /// Appends a successor. Successors must be read in their declared order.
    pub fn add_successor(&mut self, block: Block) {
        self.reading.state.successors.push(block);
    }

    /// A string argument, if the directive was given one here.
    pub fn text(&self, index: usize) -> Option<&'static str> {
        if let Part::Text(text) = self.parts.get(index)? { Some(text) } else { None }
    }

    /// The op so far, for attributes that are not among the arguments.
    pub fn state(&mut self) -> &mut OpState {
        self.reading.state
    }
}

impl Format {
    pub(crate) fn parse(&self, p: &mut OpParser, state: &mut OpState) -> Result<()> {
        let def = state.kind.def();
        let mut reading = Reading { def, state, pending: SmallVec::new(), regions: SmallVec::new() };
        reading.pending.resize_with(def.operands.len() + def.results.len() + 2, Pending::default);
        reading.items(p, &self.items)?;
        reading.finish(p)
    }
}

impl Reading<'_> {
    fn pending(&mut self, values: Values) -> &mut Pending {
        let fields = self.pending.len() - 2;
        &mut self.pending[match values {
            Values::Field(index) => index,
            Values::AllOperands => fields,
            Values::AllResults => fields + 1,
        }]
    }

    fn arity(&self, values: Values) -> Arity {
        match values {
            Values::Field(index) => {
                self.def.operands.get(index).unwrap_or_else(|| &self.def.results[index - self.def.operands.len()]).arity
            }
            _ => Arity::Many,
        }
    }

    fn items(&mut self, p: &mut OpParser, items: &[Item]) -> Result<()> {
        items.iter().try_for_each(|item| self.element(p, &item.element))
    }

    fn element(&mut self, p: &mut OpParser, element: &Element) -> Result<()> {
        match element {
            Element::Literal(text) => p.expect(text)?,
            Element::Blank(_) => {}
            Element::Part(part) => self.part(p, *part)?,
            Element::Qualified(index) => self.state.set_attr(self.def.attrs[*index].name, p.attr()?),
            Element::AttrDict { keyword: false } => {
                p.later_properties(self.state)?;
                p.attr_dict(self.state)?
            }
            Element::AttrDict { keyword: true } => p.attr_dict_with_keyword(self.state)?,
            Element::FunctionalType(inputs, results) => {
                let signature = p.function_type()?;
                for (values, types) in [(*inputs, signature.0), (*results, signature.1)] {
                    let pending = self.pending(values);
                    (pending.types, pending.typed) = (types.into(), true);
                }
            }
            Element::Custom(directive, parts) => (directive.parse)(p, &mut Slots { reading: self, parts })?,
            Element::Group { then, otherwise, .. } => {
                if !self.optional(p, then)? {
                    self.items(p, otherwise)?;
                }
            }
            Element::Clauses(clauses) => {
                let mut left: Vec<&Vec<Item>> = clauses.iter().collect();
                while let Some(index) = left.iter().position(|clause| self.starts(p, &clause[0].element)) {
                    self.items(p, left.remove(index))?;
                }
            }
        }
        Ok(())
    }

    /// Reads `items` if the text starts like the first of them.
    fn optional(&mut self, p: &mut OpParser, items: &[Item]) -> Result<bool> {
        let first =
            items.iter().position(|item| !matches!(item.element, Element::Blank(_))).expect("a group has an anchor");
        let start = p.offset();
        if self.starts(p, &items[first].element) {
            self.element(p, &items[first].element)?;
        }
        let present = p.offset() != start;
        if present {
            self.items(p, &items[first + 1..])?;
        }
        Ok(present)
    }

    fn starts(&self, p: &OpParser, element: &Element) -> bool {
        match element {
            Element::Literal(text) => p.at(text),
            Element::Part(Part::Operands(_)) => p.at_operand(),
            Element::Part(Part::Types(_)) => p.at_type(),
            Element::Part(Part::Attr(index)) => (self.def.attrs[*index].spec.starts)(p),
            Element::Part(Part::Region(_)) => p.at("{"),
            Element::Part(Part::Successor(_)) => p.peek() == b'^',
            Element::Qualified(_) => p.at_attr(),
            _ => true,
        }
    }

    fn part(&mut self, p: &mut OpParser, part: Part) -> Result<()> {
        match part {
            Part::Operands(values) => match self.arity(values) {
                Arity::Optional if !p.at_operand() => {}
                Arity::Many => p.each_operand(|operand| self.pending(values).operands.push(operand))?,
                _ => self.pending(values).operands.push(p.operand()?),
            },
            Part::Types(values) => {
                match self.arity(values) {
                    Arity::Optional | Arity::Many if !p.at_type() => {}
                    Arity::Many => loop {
                        self.pending(values).types.push(p.ty()?);
                        if !p.eat(",") {
                            break;
                        }
                    },
                    _ => self.pending(values).types.push(p.ty()?),
                }
                self.pending(values).typed = true;
            }
            Part::Attr(index) => {
                let field = &self.def.attrs[index];
                if field.spec.is_flag {
                    self.state.set_attr(field.name, Attr::unit());
                } else if field.required || (field.spec.starts)(p) {
                    self.state.attrs.push((self.state.kind.info().attr_names[index], (field.spec.parse)(p)?));
                }
            }
            Part::Region(index) => {
                let many = self.def.regions[index].arity == Arity::Many;
                let mut more = !many || p.at("{");
                while more {
                    self.regions.push((index, p.region(&[])?));
                    more = many && p.eat(",");
                }
            }
            Part::Successor(index) => {
                let many = self.def.successors[index].arity == Arity::Many;
                let mut more = !many || p.peek() == b'^';
                while more {
                    self.state.successors.push(p.successor()?);
                    more = many && p.eat(",");
                }
            }
            Part::Text(_) | Part::Attrs => unreachable!("only a directive takes these"),
        }
        Ok(())
    }

    fn finish(&mut self, p: &mut OpParser) -> Result<()> {
        for all in [Values::AllOperands, Values::AllResults] {
            if self.pending(all).typed || !self.pending(all).operands.is_empty() {
                self.spread(all)?;
            }
        }
        let def = self.def;
        let fields = def.operands.len() + def.results.len();
        let mut known: SmallVec<[Option<Type>; 8]> =
            self.pending[..fields].iter().map(|it| it.types.first().copied()).collect();
        infer_types(self.state.kind, &mut known, |name| self.state.attr(name));

        for (index, field) in def.operands.iter().enumerate() {
            let Pending { operands, types, typed } = &self.pending[index];
            if *typed && operands.len() != types.len() {
                return Err(self.count_mismatch(operands.len(), types.len()));
            }
            for (position, &operand) in operands.iter().enumerate() {
                let ty = if *typed { Some(types[position]) } else { known[index] };
                self.state.operands.push(p.resolve(operand, ty.ok_or_else(|| self.untyped(field.name))?)?);
            }
            self.state.segments.push(operands.len() as i32);
        }
        for (index, field) in def.regions.iter().enumerate() {
            let before = self.state.regions.len();
            self.state
                .regions
                .extend(self.regions.iter().filter(|(owner, _)| *owner == index).map(|&(_, region)| region));
            if field.arity == Arity::One && self.state.regions.len() == before {
                self.state.regions.push(p.ir.new_region());
            } else {
                for region in self.state.regions[before..].iter() {
                    p.ensure_terminator(self.state.kind, *region, self.state.loc);
                }
            }
        }
        self.results(p, &known[def.operands.len()..])
    }

    fn results(&mut self, p: &OpParser, known: &[Option<Type>]) -> Result<()> {
        let pending = &self.pending[self.def.operands.len()..][..known.len()];
        if let Some(infer) = self.def.infer.filter(|_| pending.iter().any(|field| !field.typed)) {
            self.state.results = infer(&p.ir, self.state).ok_or_else(|| self.untyped("results"))?.into();
            return Ok(());
        }
        let mut sizes: SmallVec<[i32; 4]> = SmallVec::new();
        for ((field, pending), known) in self.def.results.iter().zip(pending).zip(known) {
            let before = self.state.results.len();
            if pending.typed || field.arity != Arity::One {
                self.state.results.extend_from_slice(&pending.types);
            } else {
                self.state.results.push(known.ok_or_else(|| self.untyped(field.name))?);
            }
            sizes.push((self.state.results.len() - before) as i32);
        }
        if matches!(self.state.kind.info().results, Grouping::Sized) {
            self.state.set_attr(Grouping::RESULT_SIZES, Attr::i32_array(&sizes));
        }
        Ok(())
    }

    /// Deals what was read for `operands` or `results` out to the fields.
    fn spread(&mut self, all: Values) -> Result<()> {
        let Pending { operands, types, typed } = std::mem::take(self.pending(all));
        let (first, fields) = if all == Values::AllOperands {
            (0, self.def.operands)
        } else {
            (self.def.operands.len(), self.def.results)
        };
        let pending = &self.pending[first..first + fields.len()];
        let total = if typed { types.len() } else { operands.len() };
        let mut sizes: Vec<usize> = pending.iter().map(|field| field.operands.len()).collect();
        if sizes.iter().all(|&size| size == 0) {
            let fixed = fields.iter().filter(|field| field.arity == Arity::One).count();
            let each = total.saturating_sub(fixed) / (fields.len() - fixed).max(1);
            sizes = fields.iter().map(|field| if field.arity == Arity::One { 1 } else { each }).collect();
        }
        let wanted = if operands.is_empty() { sizes.iter().sum() } else { operands.len() };
        if wanted != total || sizes.iter().sum::<usize>() != total {
            return Err(self.count_mismatch(wanted, total));
        }
        let mut start = 0;
        for (field, size) in self.pending[first..].iter_mut().zip(sizes) {
            if !operands.is_empty() {
                field.operands = operands[start..start + size].into();
            }
            if typed {
                (field.types, field.typed) = (types[start..start + size].into(), true);
            }
            start += size;
        }
        Ok(())
    }

    fn count_mismatch(&self, values: usize, types: usize) -> Diagnostic {
        let name = self.def.name;
        let message = format!(
            "custom op '{name}' number of operands and types do not match: got {values} operands and {types} types"
        );
        Diagnostic::error(self.state.loc, message)
    }

    fn untyped(&self, field: &str) -> Diagnostic {
        Diagnostic::error(self.state.loc, format!("custom op '{}' cannot infer the type of `{field}`", self.def.name))
    }
}
