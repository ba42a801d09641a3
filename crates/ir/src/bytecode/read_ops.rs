//! Decoding ops, blocks and regions.
//!
//! Each region announces how many values it defines, and they are numbered after those of the regions around it. An op
//! that is isolated starts afresh.
//!
//! Use-list orders are checked and dropped: no result of ours depends on the order of a value's uses in the input.

use std::sync::Arc;

use hashbrown::HashMap;

use super::codes::{has, section, since};
use super::cursor::Cursor;
use super::properties::{layout_of, split_properties};
use super::read_types::Decoder;
use super::tables::Tables;
use crate::assembly::Assembly;
use crate::limits::MAX_REGION_DEPTH;
use crate::syntax::op_names::{add_properties, kind_of_name};
use crate::{
    Attr, Block, Diagnostic, Dict, Ir, Loc, OpKind, OpState, ParseOptions, Region, Result, Source, Type, Value,
    with_stack,
};

/// The values of one isolated op.
#[derive(Default)]
struct Scope {
    /// By number. One that is used before its definition is a stand-in until then.
    values: Vec<Option<Value>>,
    /// The number of the next value of the current region.
    next: usize,
}

struct Reader<'a> {
    decoder: Decoder<'a>,
    tables: &'a Tables<'a>,
    options: &'a ParseOptions,
    module: Assembly,
    /// The kind and the layout of properties for each name of an op that has been met.
    kinds: HashMap<u64, (OpKind, Option<Arc<str>>)>,
    scope: Scope,
    depth: usize,
    /// How many blocks and values all regions so far have announced.
    announced: u64,
}

pub(crate) fn read(source: &Arc<Source>, options: &ParseOptions) -> Result<Ir> {
    let tables = Tables::read(source)?;
    let mut module = Assembly::new(source.clone());
    module.ir.catalog = options.catalog.clone();
    module.ir.resources = tables.resources.clone();
    let top = module.ir.root().entry(&module.ir, 0);
    let mut reader = Reader {
        decoder: Decoder::new(source, &tables),
        tables: &tables,
        options,
        module,
        kinds: HashMap::new(),
        scope: Scope::default(),
        depth: 0,
        announced: 0,
    };
    let mut ops = tables.ops;
    let outcome = reader.block(&mut ops, "", top, &[]).and_then(|()| ops.end("the section of ops"));
    reader.module.finish(outcome)
}

impl Reader<'_> {
    /// `owner` is the name of the op around it, and `blocks` are those of its region.
    fn block(&mut self, c: &mut Cursor, owner: &str, block: Block, blocks: &[Block]) -> Result<()> {
        let (op_count, has_arguments) = c.flagged()?;
        if has_arguments {
            let count = c.list(|c| self.argument(c, owner, block))?.len();
            if self.tables.version >= since::USE_LIST_ORDERS && c.byte()? != 0 {
                skip_use_list_orders(c, count)?;
            }
        }
        (0..op_count).try_for_each(|_| self.op(c, block, blocks))
    }

    fn argument(&mut self, c: &mut Cursor, owner: &str, block: Block) -> Result<()> {
        let is_optional = self.tables.version >= since::OPTIONAL_ARGUMENT_LOCATIONS;
        let (index, has_location) = if is_optional { c.flagged()? } else { (c.number()?, true) };
        let ty = self.decoder.type_at(c, index)?;
        let location = if has_location { self.decoder.location(c)? } else { Attr::unknown_location() };
        let loc = self.module.locate(owner, location)?;
        let (number, argument) = (self.reserve(c, 1)?, self.module.ir.add_argument(block, ty, loc));
        self.define(number, argument);
        Ok(())
    }

    /// The first of the next `count` numbers of values.
    fn reserve(&mut self, c: &Cursor, count: usize) -> Result<usize> {
        let first = self.scope.next;
        self.scope.next += count;
        let fits = self.scope.next <= self.scope.values.len();
        if fits { Ok(first) } else { Err(c.damaged("a region defines more values than it says")) }
    }

    fn define(&mut self, number: usize, value: Value) {
        if let Some(stand_in) = self.scope.values[number].replace(value) {
            self.module.ir.replace_uses(stand_in, value);
        }
    }

    fn op(&mut self, c: &mut Cursor, block: Block, blocks: &[Block]) -> Result<()> {
        let name_index = c.number()?;
        let name = c.pick(&self.tables.op_names, name_index, "name of an op")?;
        let parts = c.byte()?;
        let location = self.decoder.location(c)?;
        let loc = self.module.locate(&name.name, location)?;
        if !self.kinds.contains_key(&name_index) {
            let kind = kind_of_name(&self.module.ir, self.options, &name.name, loc)?;
            self.kinds.insert(name_index, (kind, layout_of(kind).map(Arc::from)));
        }
        let (kind, layout) = self.kinds[&name_index].clone();
        let mut state = OpState::new(kind, loc);
        if parts & has::ATTRS != 0 {
            let attrs = self.decoder.attr_as(c, "a dictionary", Attr::as_dict)?;
            // Properties may stand among the attributes. A declared op tells the two apart by itself.
            let names = layout.as_deref().filter(|_| !kind.is_registered() && parts & has::PROPERTIES == 0);
            let (properties, others) = names.map_or((Dict::empty(), attrs), |names| split_properties(names, attrs));
            state.add_attrs(others);
            if !properties.is_empty() {
                add_properties(&mut state, Attr::dict(properties))?;
            }
        }
        if parts & has::PROPERTIES != 0 {
            let mut encoded = *c.entry(&self.tables.properties, "list of properties")?;
            if name.was_registered {
                let listed = self.decoder.properties(&name.name, layout.as_deref(), encoded);
                let listed = Some(listed.map_err(|error| relocated(error, loc))?).filter(|listed| !listed.is_empty());
                listed.map_or(Ok(()), |listed| add_properties(&mut state, Attr::dict(listed)))?;
            } else {
                add_properties(&mut state, self.decoder.attr(&mut encoded)?)?;
            }
        }
        if parts & has::RESULTS != 0 {
            state.results = c.list(|c| self.decoder.ty(c))?.into();
        }
        let operands = if parts & has::OPERANDS != 0 { c.list(Cursor::number)? } else { Vec::new() };
        if parts & has::SUCCESSORS != 0 {
            state.successors = c.list(|c| c.entry(blocks, "block").copied())?.into();
        }
        if parts & has::USE_LIST_ORDERS != 0 && self.tables.version >= since::USE_LIST_ORDERS {
            skip_use_list_orders(c, state.results.len())?;
        }
        let first_result = self.reserve(c, state.results.len())?;
        if parts & has::REGIONS != 0 {
            state.regions = self.regions(c, &name.name)?.into();
        }
        let declared = kind.info().fixed_regions;
        if state.regions.len() < declared {
            return Err(Diagnostic::error(loc, format!("'{}' op requires {declared} region(s)", kind.name())));
        }
        for number in operands {
            let known = *c.pick(&self.scope.values, number, "value")?;
            let value = known.unwrap_or_else(|| self.module.ir.placeholder(Type::none()));
            self.scope.values[number as usize] = Some(value);
            state.operands.push(value);
        }
        let op = self.module.append(state, block);
        for position in 0..op.results(&self.module.ir).len() {
            self.define(first_result + position, op.result(&self.module.ir, position));
        }
        Ok(())
    }

    fn regions(&mut self, c: &mut Cursor, owner: &str) -> Result<Vec<Region>> {
        if self.depth > MAX_REGION_DEPTH {
            let message = format!("regions are nested deeper than the limit of {MAX_REGION_DEPTH}");
            return Err(Diagnostic::error(Loc::UNKNOWN, message));
        }
        let (count, is_isolated) = c.flagged()?;
        let has_section = is_isolated && self.tables.version >= since::REGIONS_IN_SECTIONS;
        let mut section = has_section.then(|| c.section_of(section::OPS)).transpose()?;
        let outer = is_isolated.then(|| std::mem::take(&mut self.scope));
        self.depth += 1;
        let c = section.as_mut().unwrap_or(c);
        let regions = (0..c.fitting(count)?).map(|_| with_stack(|| self.region(c, owner))).collect::<Result<_>>()?;
        self.depth -= 1;
        if let Some(outer) = outer {
            self.scope = outer;
        }
        section.map_or(Ok(()), |section| section.end("a section of regions")).map(|()| regions)
    }

    fn region(&mut self, c: &mut Cursor, owner: &str) -> Result<Region> {
        let region = self.module.ir.new_region();
        let block_count = c.number()?;
        if block_count == 0 {
            return Ok(region);
        }
        let value_count = c.number()?;
        // Each block and value takes a byte or more, so no nest of regions can announce more than the ops have bytes.
        self.announced = self.announced.saturating_add(block_count).saturating_add(value_count);
        self.tables.ops.fitting(self.announced).map_err(|_| c.damaged("a region announces more than can follow"))?;
        let blocks: Vec<Block> = (0..block_count).map(|_| self.module.ir.add_block(region, &[])).collect();
        let first = self.scope.values.len();
        let outer_next = std::mem::replace(&mut self.scope.next, first);
        self.scope.values.resize(first + value_count as usize, None);
        blocks.iter().try_for_each(|&block| self.block(c, owner, block, &blocks))?;
        if self.scope.next != self.scope.values.len() {
            return Err(c.damaged("a region defines fewer values than it says"));
        }
        self.scope.values.truncate(first);
        self.scope.next = outer_next;
        Ok(region)
    }
}

fn relocated(error: Diagnostic, loc: Loc) -> Diagnostic {
    error.advice().iter().fold(Diagnostic::error(loc, error.message()), Diagnostic::help)
}

/// Moves past the orders of the uses of some of `count` values.
fn skip_use_list_orders(c: &mut Cursor, count: usize) -> Result<()> {
    let listed = if count > 1 { c.number()? } else { 1 };
    for _ in 0..listed {
        if count > 1 && c.number()? >= count as u64 {
            return Err(c.damaged("an order of uses is for no value"));
        }
        let (length, _are_pairs) = c.flagged()?;
        (0..length).try_for_each(|_| c.number().map(drop))?;
    }
    Ok(())
}
