//! Reading modules, regions, blocks and ops.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use smallvec::SmallVec;

use super::op_names::{add_properties, find, kind_of_name, unknown_op};
use super::scope::Scopes;
use super::{Argument, Operand};
use crate::builtin::ModuleOp;
use crate::decl::Trait;
use crate::limits::MAX_REGION_DEPTH;
use crate::text::Parser;
use crate::{
    Block, Diagnostic, InsertPoint, Ir, Loc, Op, OpKind, OpState, Region, Result, Source, registry, with_stack,
};

/// How to read a module.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ParseOptions {
    /// Accept the generic form of ops whose dialect is unknown.
    pub allow_unregistered: bool,
    /// Descriptions of ops that no crate declares. Their generic form is accepted too.
    pub catalog: Option<Arc<dyn registry::Catalog>>,
}

pub(super) type ParseFn = fn(&mut OpParser, &mut OpState) -> Result<()>;

/// Reads ops. It derefs to the [`Parser`] for tokens, types and attributes.
pub struct OpParser<'a> {
    tokens: Parser<'a>,
    /// The module so far. Nothing in it is verified.
    pub ir: Ir,
    pub(super) scopes: Scopes<'a>,
    options: &'a ParseOptions,
    /// The dialect whose prefix may be left out inside the op that is being read.
    default_dialect: &'static str,
    /// Where each trailing `loc(..)` starts. They are read last, since their aliases may follow them.
    locations: Vec<usize>,
}

impl<'a> Deref for OpParser<'a> {
    type Target = Parser<'a>;

    fn deref(&self) -> &Parser<'a> {
        &self.tokens
    }
}

impl DerefMut for OpParser<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.tokens
    }
}

impl Ir {
    /// Makes the one op that was read the root, if it is a module.
    pub(crate) fn unwrap_sole_module(&mut self) {
        let top = self.root.entry(self, 0);
        if let Some(only) = top.first(self).filter(|op| op.next(self).is_none() && op.is::<ModuleOp>(self)) {
            self.detach(only);
            self.root = only;
        } else {
            // As in MLIR, a module that is only implied is at line zero.
            self.locations.push(crate::Attr::file_location(self.source().name(), 0, 0));
            self.set_loc(self.root, Loc { explicit: self.locations.len() as u32, ..Loc::UNKNOWN });
        }
    }

    /// Reads a module, as text or bytecode. Call [`Ir::verify`] before anything else is done with it.
    pub fn parse(source: &Arc<Source>, options: &ParseOptions) -> Result<Ir> {
        Self::parse_range(source, 0..source.text().len(), options)
    }

    /// Reads a module from a part of the text of `source`, or from all of its bytecode.
    pub fn parse_range(source: &Arc<Source>, range: Range<usize>, options: &ParseOptions) -> Result<Ir> {
        let _span = tracing::info_span!("parse").entered();
        if source.bytecode().is_some() {
            return crate::bytecode::read(source, options);
        }
        if u32::try_from(range.end).is_err() {
            return Err(Diagnostic::error(Loc::at(0), "the input is larger than the limit of 4 GiB"));
        }
        let mut ir = Ir::with_source(source.clone());
        ir.catalog = options.catalog.clone();
        ir.reserve(memchr::memchr_iter(b'\n', &source.text().as_bytes()[range.clone()]).count());
        let parser = OpParser {
            tokens: Parser::over(source, range),
            ir,
            scopes: Scopes::new(source.text()),
            options,
            default_dialect: "builtin",
            locations: Vec::new(),
        };
        parser.module()
    }
}

impl OpParser<'_> {
    fn module(mut self) -> Result<Ir> {
        let top = self.ir.root().entry(&self.ir, 0);
        self.scopes.enter();
        while !self.at_end() {
            if matches!(self.peek(), b'#' | b'!') {
                self.alias_definition()?;
            } else if self.at("{-#") {
                let resources = self.file_metadata()?;
                self.ir.resources.merge(resources);
            } else {
                self.op(top)?;
            }
        }
        self.scopes.leave()?;
        self.scopes.finish()?;
        for offset in std::mem::take(&mut self.locations) {
            self.rewind(offset);
            let location = self.location()?;
            self.ir.locations.push(location);
        }
        self.ir.unwrap_sole_module();
        Ok(self.ir)
    }

    /// `loc`, with the `loc(..)` that may come next.
    pub(super) fn trailing_location(&mut self, mut loc: Loc) -> Result<Loc> {
        if self.at("loc") {
            self.locations.push(self.tokens.offset());
            self.skip_location()?;
            loc.explicit = self.locations.len() as u32;
        }
        Ok(loc)
    }

    /// Reads one op, with the names of its results, and appends it to `block`.
    pub fn op(&mut self, block: Block) -> Result<Op> {
        let names = self.result_names()?;
        let loc = self.loc();
        let outer_dialect = self.default_dialect;
        let state = if self.peek() == b'"' { self.generic_op(loc) } else { self.custom_op(loc) };
        self.default_dialect = outer_dialect;
        let mut state = state?;
        state.loc = self.trailing_location(loc)?;
        if !self.scopes.resolved.is_empty() {
            for operand in &mut state.operands {
                *operand = self.scopes.resolved.get(operand).copied().unwrap_or(*operand);
            }
        }
        let op = self.ir.create(state);
        self.ir.place(op, InsertPoint::End(block));
        self.ir.finish_op(op)?;
        self.bind_results(op, &names)?;
        Ok(op)
    }

    fn result_names(&mut self) -> Result<SmallVec<[(Operand, u32); 2]>> {
        let mut names = SmallVec::new();
        while self.at_operand() {
            let name = self.value_name()?;
            let count = if self.eat(":") { self.integer()? } else { 1 };
            let count = u32::try_from(count).ok().filter(|&count| count > 0);
            names.push((name, count.ok_or_else(|| self.error("expected named operation to have at least 1 result"))?));
            if !self.eat(",") {
                self.expect("=")?;
                break;
            }
        }
        Ok(names)
    }

    fn bind_results(&mut self, op: Op, names: &[(Operand, u32)]) -> Result<()> {
        let (made, named) = (op.results(&self.ir).len(), names.iter().map(|&(_, count)| count as usize).sum::<usize>());
        if named != 0 && named != made {
            let message = match made {
                0 => "cannot name an operation with no results".into(),
                _ => format!("operation defines {made} results but was provided {named} to bind"),
            };
            return Err(Diagnostic::error(names[0].0.loc(), message));
        }
        let mut position = 0;
        for &(name, count) in names {
            let first = op.result(&self.ir, position);
            self.scopes.define(&mut self.ir, name, first, count)?;
            position += count as usize;
        }
        Ok(())
    }

    fn begin(&mut self, kind: OpKind, loc: Loc) -> OpState {
        self.default_dialect = super::print_op::default_dialect(kind);
        OpState::new(kind, loc)
    }

    fn custom_op(&mut self, loc: Loc) -> Result<OpState> {
        let written = self.keyword().map_err(|_| self.error("expected operation name in quotes"))?;
        let found = match written.contains('.') {
            true => find(written, loc)?,
            false => find(&[self.default_dialect, ".", written].concat(), loc)?,
        };
        let Some((kind, old_parser)) = found else {
            return Err(unknown_op(written, loc, format!("custom op '{written}' is unknown"), true));
        };
        let mut state = self.begin(kind, loc);
        match (old_parser.or(kind.def().parse), kind.format()) {
            (Some(parse), _) => parse(self, &mut state)?,
            (None, Some(format)) => format.parse(self, &mut state)?,
            (None, None) => {
                return Err(Diagnostic::error(loc, format!("custom op '{written}' has no custom assembly form")));
            }
        }
        Ok(state)
    }

    fn generic_kind(&mut self, loc: Loc) -> Result<OpKind> {
        let name = self.string()?;
        kind_of_name(&self.ir, self.options, &name, loc)
    }

    fn generic_op(&mut self, loc: Loc) -> Result<OpState> {
        let kind = self.generic_kind(loc)?;
        let outer = self.default_dialect;
        let mut state = self.begin(kind, loc);
        // Only a custom form starts afresh. Inside a generic one, the short names of the op around it still hold.
        if self.default_dialect.is_empty() {
            self.default_dialect = outer;
        }
        self.generic_form(&mut state)?;
        Ok(state)
    }

    /// Reads what follows the op's name in the generic form.
    pub fn generic_form(&mut self, state: &mut OpState) -> Result<()> {
        let operands = self.operands_in("(", ")")?;
        if self.at("[") {
            state.successors = self.delimited("[", "]", Self::successor)?.into();
        }
        if self.eat("<") {
            let properties = self.attr()?;
            self.expect(">")?;
            add_properties(state, properties)?;
        }
        if self.at("(") {
            state.regions = self.delimited("(", ")", |p| p.region(&[]))?.into();
        }
        self.attr_dict(state)?;
        self.expect(":")?;
        let (inputs, results) = self.function_type()?;
        if inputs.len() != operands.len() {
            return Err(self.error(format!("expected {} operand types but had {}", operands.len(), inputs.len())));
        }
        state.operands = self.resolve_each(&operands, inputs)?.into();
        state.results = results.into();
        let declared = state.kind.info().fixed_regions;
        if state.regions.len() < declared {
            return Err(Diagnostic::error(
                state.loc,
                format!("'{}' op requires {declared} region(s)", state.kind.name()),
            ));
        }
        Ok(())
    }

    /// Reads the `<{a = 1}>` that MLIR after 22 writes before the attributes of some custom forms, if it is there.
    pub(crate) fn later_properties(&mut self, state: &mut OpState) -> Result<()> {
        if self.at("<{") {
            let properties = self.angled(|p| p.attr())?;
            add_properties(state, properties)?;
        }
        Ok(())
    }

    /// Reads `{ .. }`. The `arguments` become those of the entry block, which then has no label.
    pub fn region(&mut self, arguments: &[Argument]) -> Result<Region> {
        if self.scopes.depth() > MAX_REGION_DEPTH {
            return Err(self.error(format!("regions are nested deeper than the limit of {MAX_REGION_DEPTH}")));
        }
        self.expect("{")?;
        let region = self.ir.new_region();
        self.scopes.enter();
        with_stack(|| self.blocks(region, arguments))?;
        self.scopes.leave()?;
        Ok(region)
    }

    fn blocks(&mut self, region: Region, arguments: &[Argument]) -> Result<()> {
        let mut current = None;
        if !arguments.is_empty() || !matches!(self.peek(), b'^' | b'}') {
            if self.peek() == b'^' {
                return Err(self.error("invalid block name in region with named arguments"));
            }
            let entry = self.ir.add_block(region, &[]);
            self.define_arguments(entry, arguments)?;
            current = Some(entry);
        }
        while !self.eat("}") {
            match current {
                _ if self.at_end() => return Err(self.error("expected '}' to end a region")),
                Some(block) if self.peek() != b'^' => _ = self.op(block)?,
                _ => current = Some(self.block_header(region)?),
            }
        }
        Ok(())
    }

    fn block_header(&mut self, region: Region) -> Result<Block> {
        let loc = self.loc();
        let name = self.tokens.sigil_name(b'^')?;
        let block = self.scopes.define_block(&mut self.ir, name, loc)?;
        self.ir.append_block(region, block);
        if self.at("(") {
            let arguments = self.delimited("(", ")", |p| p.typed_argument(false))?;
            self.define_arguments(block, &arguments)?;
        }
        self.expect(":")?;
        Ok(block)
    }

    fn define_arguments(&mut self, block: Block, arguments: &[Argument]) -> Result<()> {
        for argument in arguments {
            let value = self.ir.add_argument(block, argument.ty, argument.loc);
            self.scopes.define(&mut self.ir, argument.name, value, 1)?;
        }
        Ok(())
    }

    /// Gives `region` the block and the terminator that the custom form of a `kind` op may leave out.
    /// Formats do this themselves.
    pub fn ensure_terminator(&mut self, kind: OpKind, region: Region, loc: Loc) {
        let implied = kind.info().terminator;
        if implied.is_none() && !kind.has(Trait::SingleBlock) {
            return;
        }
        let ir = &mut self.ir;
        let block = region.blocks(ir).last().unwrap_or_else(|| ir.add_block(region, &[]));
        if let Some(terminator) = implied
            && !block.last(ir).is_some_and(|last| last.has(ir, Trait::Terminator))
        {
            let op = ir.create(OpState::new(terminator, loc));
            if terminator.has(Trait::NoTerminator) {
                for region in op.regions(ir).to_vec() {
                    ir.add_block(region, &[]);
                }
            }
            ir.place(op, InsertPoint::End(block));
        }
    }
}
