//! Builds a module from the host's [words](super::abi::Request::ops).

use std::collections::HashSet;
use std::sync::Arc;

use tenbuf::ir::assembly::{self, Assembly};
use tenbuf::ir::hashbrown::HashMap;
use tenbuf::ir::{
    Attr, Block, Diagnostic, Ir, Loc, Op, OpKind, OpState, Region, Result, Source, Type, Value, registry, with_stack,
};

use super::abi::{NONE, Quality, Question};
use super::facts::{FactTable, Qualities};
use super::link::{Link, origin};
use super::{Guest, SharedLink, foreign};

struct Decoder<'a> {
    words: std::slice::Iter<'a, u32>,
    link: &'a mut Link,
    facts: &'a FactTable,
    denied_origins: &'a [u32],
    /// Whether messages quote files and lines. If not, the host adds those, and they need not cross.
    needs_locations: bool,
    module: Assembly,
    denied: HashSet<(u32, OpKind)>,
    /// By the name, and the qualities of a foreign op.
    kinds: HashMap<(u32, Option<Qualities>), OpKind>,
    /// By number. One that is used before its definition is a stand-in until then.
    values: Vec<Option<Value>>,
}

/// A root that is no module becomes the one op of a module.
pub(super) fn decode(
    words: &[u32],
    facts: FactTable,
    denied_origins: &[u32],
    link: &SharedLink,
    needs_locations: bool,
) -> Result<Ir> {
    let module = Assembly::new(Source::from_bytecode("<module>", Vec::new()));
    let top = module.ir.root().entry(&module.ir, 0);
    let mut decoder = Decoder {
        words: words.iter(),
        link: &mut link.lock(),
        facts: &facts,
        denied_origins,
        needs_locations,
        module,
        denied: HashSet::new(),
        kinds: HashMap::new(),
        values: Vec::new(),
    };
    let outcome = decoder.op(top, &[]);
    let Decoder { module, denied, .. } = decoder;
    let mut ir = module.finish(outcome)?;
    let is_allocator =
        |op: &Op| facts.get(op.loc(&ir)).is_some_and(|facts| facts.qualities.has(Quality::PlainAllocator));
    let models = ir.root().walk(&ir).filter(is_allocator);
    let allocators = models.map(|op| (op.name(&ir), (op.loc(&ir), op.attrs(&ir)))).collect();
    assembly::attach(&mut ir, Arc::new(Guest { facts, denied, allocators, link: link.clone() }));
    Ok(ir)
}

impl Decoder<'_> {
    fn word(&mut self) -> u32 {
        *self.words.next().expect("the host writes whole ops")
    }

    /// Reads an origin, of an op of this `name` or of one of its arguments.
    fn loc(&mut self, name: &str) -> Result<Loc> {
        let number = self.word();
        let item = self.needs_locations.then(|| self.link.ask(Question::Location { origin: number })).flatten();
        let location = item.and_then(|item| self.link.attr(item).ok()).filter(|attr| attr.as_location().is_some());
        let loc = self.module.locate(name, location.unwrap_or_else(Attr::unknown_location))?;
        assert_eq!(origin(loc), number, "the host numbers its ops and arguments in order");
        Ok(loc)
    }

    fn ty(&mut self, loc: Loc) -> Result<Type> {
        let item = self.word();
        self.link.ty(item).map_err(|problem| Diagnostic::error(loc, problem))
    }

    fn optional_attr(&mut self, loc: Loc) -> Result<Option<Attr>> {
        let item = Some(self.word()).filter(|&item| item != NONE);
        item.map(|item| self.link.attr(item)).transpose().map_err(|problem| Diagnostic::error(loc, problem))
    }

    fn entry(&mut self, number: u32) -> &mut Option<Value> {
        self.values.resize(self.values.len().max(number as usize + 1), None);
        &mut self.values[number as usize]
    }

    fn define(&mut self, number: u32, value: Value) {
        if let Some(stand_in) = self.entry(number).replace(value) {
            self.module.ir.replace_uses(stand_in, value);
        }
    }

    fn operand(&mut self) -> Value {
        let number = self.word();
        let value = (*self.entry(number)).unwrap_or_else(|| self.module.ir.placeholder(Type::none()));
        *self.entry(number).insert(value)
    }

    fn op(&mut self, block: Block, blocks: &[Block]) -> Result<()> {
        let name_item = self.word();
        let name = self.link.name(name_item).map_err(|problem| Diagnostic::error(Loc::UNKNOWN, problem))?;
        let loc = self.loc(name)?;
        let qualities = self.facts.get(loc).map(|facts| facts.qualities);
        let kind = *self.kinds.entry((name_item, qualities)).or_insert_with(|| match qualities {
            Some(qualities) => foreign::kind(name, qualities),
            None => self.module.ir.kind_named(name).unwrap_or_else(|| registry::unregistered(name)),
        });
        if self.denied_origins.binary_search(&origin(loc)).is_ok() {
            self.denied.insert((origin(loc), kind));
        }

        let mut state = OpState::new(kind, loc);
        if let Some(properties) = self.optional_attr(loc)? {
            match properties.as_dict().filter(|_| kind.is_registered()) {
                // Those that we do not declare are kept too. The host sorts them out again.
                Some(named) => state.add_attrs(named),
                None => assembly::add_properties(&mut state, properties)?,
            }
        }
        if let Some(attrs) = self.optional_attr(loc)?.and_then(Attr::as_dict) {
            state.add_attrs(attrs);
        }
        let mut result_numbers = Vec::new();
        for _ in 0..self.word() {
            state.results.push(self.ty(loc)?);
            result_numbers.push(self.word());
        }
        state.operands = (0..self.word()).map(|_| self.operand()).collect();
        state.successors = (0..self.word()).map(|_| blocks[self.word() as usize]).collect();
        state.regions = (0..self.word()).map(|_| with_stack(|| self.region(name))).collect::<Result<_>>()?;

        let op = self.module.append(state, block);
        for (position, number) in result_numbers.into_iter().enumerate() {
            self.define(number, op.result(&self.module.ir, position));
        }
        Ok(())
    }

    /// `owner` is the name of its op.
    fn region(&mut self, owner: &str) -> Result<Region> {
        let region = self.module.ir.new_region();
        let mut blocks = Vec::new();
        for _ in 0..self.word() {
            let block = self.module.ir.add_block(region, &[]);
            for _ in 0..self.word() {
                let loc = self.loc(owner)?;
                let ty = self.ty(loc)?;
                let argument = self.module.ir.add_argument(block, ty, loc);
                let number = self.word();
                self.define(number, argument);
            }
            blocks.push(block);
        }
        for &block in &blocks {
            (0..self.word()).try_for_each(|_| self.op(block, &blocks))?;
        }
        Ok(region)
    }
}
