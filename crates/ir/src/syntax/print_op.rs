//! Writing modules, regions, blocks and ops.

use std::fmt::Write;
use std::ops::{Deref, DerefMut};

use hashbrown::HashMap;

use super::PROPERTIES;
use super::names::Names;
use crate::decl::Trait;
use crate::ident::same_name;
use crate::text::{PrintOptions, Printer, Text};
use crate::{Attr, Block, Ir, Loc, Op, OpKind, Region, with_stack};

/// Which parts of a region are written.
#[derive(Clone, Copy, Debug)]
pub struct RegionStyle {
    entry_arguments: bool,
    terminators: bool,
    empty_entry: bool,
}

impl RegionStyle {
    /// The entry block's arguments, and every op.
    pub const FULL: Self = RegionStyle { entry_arguments: true, terminators: true, empty_entry: false };
    /// Every op, for an op that has written the entry block's arguments itself.
    pub const BODY: Self = RegionStyle { entry_arguments: false, ..Self::FULL };

    /// With or without the terminator of the entry block.
    pub const fn terminators(self, terminators: bool) -> Self {
        RegionStyle { terminators, ..self }
    }
}

/// Writes ops. It derefs to the [`Printer`] for text, types and attributes.
pub struct OpPrinter<'a> {
    pub(super) out: Printer,
    ir: &'a Ir,
    pub(super) names: &'a Names,
    indent: usize,
    default_dialect: &'static str,
}

impl Deref for OpPrinter<'_> {
    type Target = Printer;

    fn deref(&self) -> &Printer {
        &self.out
    }
}

impl DerefMut for OpPrinter<'_> {
    fn deref_mut(&mut self) -> &mut Printer {
        &mut self.out
    }
}

impl Ir {
    /// The text of the whole module, which must be valid.
    pub fn print(&self, options: &PrintOptions) -> Text {
        self.print_op(self.root(), options)
    }

    /// The text of `op` and all inside it.
    pub fn print_op(&self, op: Op, options: &PrintOptions) -> Text {
        let _span = tracing::info_span!("print").entered();
        let expanded = options.generic.then(|| self.expanded(op)).flatten();
        let ir = expanded.as_ref().unwrap_or(self);
        let scope = op.ancestors(ir).find(|outer| outer.has(ir, Trait::Isolated)).unwrap_or(op);
        let names = Names::new(ir, scope, options.generic);
        let mut p = OpPrinter { out: Printer::new(options), ir, names: &names, indent: 0, default_dialect: "builtin" };
        if options.generic {
            p.declare_aliases(op);
        }
        p.op(op);
        p.text("\n");
        p.out.finish(&ir.resources)
    }

    /// A copy in which the ops under `root` have their implied parts, if any has such.
    pub(crate) fn expanded(&self, root: Op) -> Option<Ir> {
        let implied: Vec<Op> = root.walk(self).filter(|op| op.kind(self).def().expand.is_some()).collect();
        let mut copy = (!implied.is_empty()).then(|| self.clone())?;
        for op in implied {
            op.kind(self).expand(&mut copy, op);
        }
        Some(copy)
    }

    /// `loc` as an attribute: what the source said, or else the place in the source.
    pub fn location_attr(&self, loc: Loc) -> Attr {
        let in_file = || {
            let (line, column) = self.source().line_col(loc.offset()?);
            Some(Attr::file_location(self.source().name(), line as _, column as _))
        };
        self.explicit_location(loc).or_else(in_file).unwrap_or_else(Attr::unknown_location)
    }
}

impl Op {
    /// Its properties and its other attributes, as the generic form has them.
    pub(crate) fn generic_attrs(self, ir: &Ir) -> (Option<Attr>, Vec<(crate::Ident, Attr)>) {
        let kind = self.kind(ir);
        let entries = self.attrs(ir).entries().iter().copied().filter(|(name, _)| name.as_str() != PROPERTIES);
        let (inherent, discardable): (Vec<_>, Vec<_>) = entries.partition(|(name, _)| kind.is_inherent(name.as_str()));
        let properties = (!inherent.is_empty()).then(|| Attr::dict(crate::Dict::new(inherent)));
        (properties.or(self.attr(ir, PROPERTIES)), discardable)
    }
}

/// The dialect whose prefix is left out directly inside a `kind` op.
pub(super) fn default_dialect(kind: OpKind) -> &'static str {
    let traits = if kind.has(Trait::DefaultDialect("")) { kind.traits() } else { &[] };
    traits.iter().find_map(|it| if let Trait::DefaultDialect(name) = it { Some(*name) } else { None }).unwrap_or("")
}

impl<'a> OpPrinter<'a> {
    /// The module that is being printed.
    pub fn ir(&self) -> &'a Ir {
        self.ir
    }

    /// Starts a line at the current depth.
    pub fn newline(&mut self) {
        self.text("\n");
        self.pad();
    }

    fn pad(&mut self) {
        for _ in 0..self.indent {
            self.out.text("  ");
        }
    }

    /// Runs `print` one level deeper.
    pub fn indented(&mut self, print: impl FnOnce(&mut Self)) {
        self.indent += 1;
        print(self);
        self.indent -= 1;
    }

    /// Writes ` loc(..)` if locations are asked for.
    pub fn trailing_location(&mut self, loc: Loc) {
        if self.options().debug_info {
            self.text(" ");
            self.out.location(self.ir.location_attr(loc));
        }
    }

    fn op(&mut self, op: Op) {
        if self.options().debug_info {
            // An op's location is numbered before those inside it, though it is printed after them.
            self.out.declare_location(self.ir.location_attr(op.loc(self.ir)));
        }
        self.result_names(op);
        self.op_without_results(op);
        self.trailing_location(op.loc(self.ir));
    }

    /// Writes `op` from its name on.
    pub fn op_without_results(&mut self, op: Op) {
        let kind = op.kind(self.ir);
        let (name, def) = (kind.name(), kind.def());
        if self.options().generic || (def.print.is_none() && def.format.is_none()) {
            self.string(name);
            return self.generic_form(op);
        }
        let short = kind.info().short_name.filter(|&(dialect, _)| same_name(dialect, self.default_dialect));
        self.text(short.map_or(name, |(_, rest)| rest));
        match (def.print, kind.format()) {
            (Some(print), _) => print(self, op),
            (None, format) => format.expect("checked above").print(self, op),
        }
    }

    fn result_names(&mut self, op: Op) {
        let (results, names) = (op.results(self.ir), self.names);
        self.separated(results.chunk_by(|_, &next| !names.starts_group(next)), |p, group| {
            names.write(group[0], p);
            if group.len() > 1 {
                let _ = write!(p, ":{}", group.len());
            }
        });
        if !results.is_empty() {
            self.text(" = ");
        }
    }

    /// Writes what follows the op's name in the generic form.
    pub fn generic_form(&mut self, op: Op) {
        let ir = self.ir;
        if !self.options().generic {
            self.declare_aliases(op);
        }
        self.text("(");
        self.values(op.operands(ir));
        self.text(")");
        if !op.successors(ir).is_empty() {
            self.text("[");
            self.separated(op.successors(ir), |p, &block| p.successor(block));
            self.text("]");
        }
        let (properties, discardable) = op.generic_attrs(ir);
        if let Some(properties) = properties {
            self.text(" <");
            self.attr(properties);
            self.text(">");
        }
        if !op.regions(ir).is_empty() {
            self.text(" (");
            self.separated(op.regions(ir), |p, &region| {
                p.region(region, RegionStyle { empty_entry: true, ..RegionStyle::FULL })
            });
            self.text(")");
        }
        if !discardable.is_empty() {
            self.text(" ");
            self.entries(discardable);
        }
        self.text(" : ");
        self.functional_type(op.operands(ir), op.results(ir));
    }

    /// `mlir-opt` numbers the aliases of a generic op by its regions, then its types, then its attributes.
    fn declare_aliases(&mut self, op: Op) {
        let ir = self.ir;
        if self.options().generic {
            for block in op.regions(ir).iter().flat_map(|region| region.blocks(ir)) {
                block.argument_types(ir).for_each(|ty| self.out.declare_type(ty));
                block.ops(ir).for_each(|inner| with_stack(|| self.declare_aliases(inner)));
            }
        } else if !op.regions(ir).is_empty() {
            return;
        }
        op.operand_types(ir).chain(op.result_types(ir)).for_each(|ty| self.out.declare_type(ty));
        op.attrs(ir).entries().iter().for_each(|&(_, attr)| self.out.declare_attr(attr));
    }

    /// Writes `{ .. }`.
    pub fn region(&mut self, region: Region, style: RegionStyle) {
        let ir = self.ir;
        let inner = region.parent(ir).map_or("", |op| default_dialect(op.kind(ir)));
        let outer = std::mem::replace(&mut self.default_dialect, inner);
        self.text("{\n");
        let mut predecessors: HashMap<Block, Vec<Block>> = HashMap::new();
        for block in region.blocks(ir).filter(|_| region.only_block(ir).is_none()) {
            block.successors(ir).iter().for_each(|&next| predecessors.entry(next).or_default().push(block));
        }
        for block in region.blocks(ir) {
            let is_entry = block.is_entry(ir);
            let shown = (style.entry_arguments && !block.arguments(ir).is_empty())
                || (style.empty_entry && block.first(ir).is_none());
            if !is_entry || shown {
                self.block_header(block, predecessors.get(&block).map_or(&[], Vec::as_slice));
            }
            let hidden =
                block.last(ir).filter(|last| is_entry && !style.terminators && last.has(ir, Trait::Terminator));
            self.indent += 1;
            with_stack(|| {
                for op in block.ops(ir).filter(|&op| Some(op) != hidden) {
                    self.pad();
                    self.op(op);
                    self.end_op();
                }
            });
            self.indent -= 1;
        }
        self.pad();
        self.text("}");
        self.default_dialect = outer;
    }

    fn block_header(&mut self, block: Block, predecessors: &[Block]) {
        self.pad();
        self.successor(block);
        if !block.arguments(self.ir).is_empty() {
            self.text("(");
            self.separated(block.arguments(self.ir), |p, &argument| p.typed_argument(argument, crate::Dict::empty()));
            self.text(")");
        }
        self.text(":");
        match predecessors {
            [] if block.is_entry(self.ir) => {}
            [] => self.text("  // no predecessors"),
            [_] => self.text("  // pred: "),
            _ => _ = write!(self, "  // {} preds: ", predecessors.len()),
        }
        self.separated(predecessors, |p, &from| p.successor(from));
        self.text("\n");
    }
}
