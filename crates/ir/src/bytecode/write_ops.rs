//! Encoding a module.
//!
//! The properties of an op that MLIR or a linked crate declares are written among its attributes, by name. A reader then
//! takes them whichever release of MLIR it is from. Only those that are no attributes to MLIR need its list. Any other op
//! has its properties as one attribute, as MLIR writes an unregistered one.

use super::Bytecode;
use super::codes::{MAGIC, NEWEST, has, section};
use super::properties::{UNKNOWN, needs_list, upstream_layout};
use super::write_attrs::{Encoder, Numbered};
use crate::syntax::op_names::is_upstream;
use crate::{Attr, Block, Dict, Ident, Ir, Op, Region, Result, Table, Value, with_stack};

struct Writer<'a> {
    ir: &'a Ir,
    encoder: Encoder,
    /// Each with whether its properties are listed.
    op_names: Numbered<(&'static str, bool)>,
    properties: Numbered<Vec<u8>>,
    values: Table<Value, usize>,
    blocks: Table<Block, usize>,
    out: Bytecode,
}

impl Ir {
    /// The whole module, which must be valid, as bytecode. It fails for an op whose properties only its dialect can encode.
    pub fn to_bytecode(&self) -> Result<Bytecode> {
        let _span = tracing::info_span!("write bytecode").entered();
        let expanded = self.expanded(self.root());
        let ir = expanded.as_ref().unwrap_or(self);
        let (op_names, properties, values, blocks, out) = Default::default();
        let mut writer = Writer { ir, encoder: Encoder::new(), op_names, properties, values, blocks, out };
        writer.out.flagged(1, false);
        writer.op(ir.root(), 0)?;
        let Writer { mut encoder, op_names, properties, out, .. } = writer;

        let mut file = Bytecode::default();
        file.bytes(MAGIC);
        file.number(NEWEST);
        file.bytes(concat!("tenbuf ", env!("CARGO_PKG_VERSION"), "\0").as_bytes());
        file.section(section::OPS, 1, out);
        encoder.write_entries(&mut file);
        encoder.write_resources(&ir.resources, &mut file);
        write_names(&mut encoder, &op_names.all, &mut file);
        encoder.write_strings(&mut file);
        let mut lists = Bytecode::default();
        lists.count(properties.all.len());
        for list in &properties.all {
            lists.count(list.len());
            lists.bytes(list);
        }
        file.section(section::PROPERTIES, 1, lists);
        Ok(file)
    }
}

/// Writes the section of dialects and of the names of ops.
fn write_names(encoder: &mut Encoder, op_names: &[(&str, bool)], file: &mut Bytecode) {
    let mut groups = Bytecode::default();
    for &(name, is_registered) in op_names {
        let (dialect, rest) = name.split_once('.').unwrap_or((name, ""));
        groups.count(encoder.dialect(dialect));
        groups.count(1);
        groups.flagged(encoder.name(rest), is_registered);
    }
    let mut contents = Bytecode::default();
    contents.count(encoder.dialects.all.len());
    encoder.dialects.all.iter().for_each(|&name| contents.flagged(name, false));
    contents.count(op_names.len());
    contents.append(groups);
    file.section(section::DIALECTS, 1, contents);
}

impl Writer<'_> {
    fn attr(&mut self, attr: Attr) {
        self.out.count(self.encoder.attrs.number(attr));
    }

    /// The values of its regions are numbered from `first_value` on.
    fn op(&mut self, op: Op, first_value: usize) -> Result<()> {
        let ir = self.ir;
        let (properties, mut attrs) = op.generic_attrs(ir);
        let is_known = op.kind(ir).is_registered() || is_upstream(op.kind(ir).dialect());
        let properties = match properties {
            Some(named) if is_known => self.known_properties(op, named, &mut attrs)?,
            Some(whole) => {
                let mut encoded = Bytecode::default();
                encoded.count(self.encoder.attrs.number(whole));
                Some(encoded)
            }
            None => None,
        };
        let (results, operands, successors, regions) =
            (op.results(ir), op.operands(ir), op.successors(ir), op.regions(ir));
        let parts = [
            (has::ATTRS, attrs.len()),
            (has::PROPERTIES, properties.iter().len()),
            (has::RESULTS, results.len()),
            (has::OPERANDS, operands.len()),
            (has::SUCCESSORS, successors.len()),
            (has::REGIONS, regions.len()),
        ];
        self.out.count(self.op_names.number((op.name(ir), is_known)));
        self.out.bytes(&[parts.iter().filter(|&&(_, count)| count > 0).map(|&(part, _)| part).sum()]);
        self.attr(ir.location_attr(op.loc(ir)));
        if !attrs.is_empty() {
            self.attr(Attr::dict(Dict::new(attrs)));
        }
        properties.into_iter().for_each(|encoded| self.out.count(self.properties.number(encoded.to_vec())));
        list_unless_empty(&mut self.out, results.iter().map(|result| self.encoder.types.number(result.ty(ir))));
        list_unless_empty(&mut self.out, operands.iter().map(|&operand| self.values[operand]));
        list_unless_empty(&mut self.out, successors.iter().map(|&block| self.blocks[block]));
        if !regions.is_empty() {
            self.out.flagged(regions.len(), false);
        }
        regions.iter().try_for_each(|&region| with_stack(|| self.region(region, first_value)))
    }

    /// The list of `properties`, if they need one. If not, they are added to `attrs`.
    fn known_properties(
        &mut self,
        op: Op,
        properties: Attr,
        attrs: &mut Vec<(Ident, Attr)>,
    ) -> Result<Option<Bytecode>> {
        let unknown = || {
            let error = op.error(self.ir, "has properties that only its dialect can write as bytecode");
            error.help("write text, and let mlir-opt --emit-bytecode convert that")
        };
        let layout = upstream_layout(op.name(self.ir)).unwrap_or_default();
        let properties = properties.as_dict().filter(|_| layout != UNKNOWN).ok_or_else(unknown)?;
        if needs_list(layout, properties) {
            return self.encoder.listed_properties(layout, properties).map(Some).ok_or_else(unknown);
        }
        attrs.extend(properties.entries());
        Ok(None)
    }

    fn region(&mut self, region: Region, first_value: usize) -> Result<()> {
        let ir = self.ir;
        self.out.count(region.blocks(ir).count());
        if region.is_empty(ir) {
            return Ok(());
        }
        let mut next_value = first_value;
        for (number, block) in region.blocks(ir).enumerate() {
            self.blocks[block] = number;
            for &value in block.arguments(ir).iter().chain(block.ops(ir).flat_map(|op| op.results(ir))) {
                self.values[value] = next_value;
                next_value += 1;
            }
        }
        self.out.count(next_value - first_value);
        for block in region.blocks(ir) {
            self.out.flagged(block.ops(ir).count(), !block.arguments(ir).is_empty());
            self.arguments(block.arguments(ir));
            block.ops(ir).try_for_each(|op| self.op(op, next_value))?;
        }
        Ok(())
    }

    fn arguments(&mut self, arguments: &[Value]) {
        if arguments.is_empty() {
            return;
        }
        self.out.count(arguments.len());
        for argument in arguments {
            self.out.flagged(self.encoder.types.number(argument.ty(self.ir)), true);
            self.attr(self.ir.location_attr(argument.loc(self.ir)));
        }
        let has_use_list_orders = false;
        self.out.bytes(&[has_use_list_orders.into()]);
    }
}

fn list_unless_empty(out: &mut Bytecode, numbers: impl ExactSizeIterator<Item = usize>) {
    if numbers.len() > 0 {
        out.count(numbers.len());
        numbers.for_each(|number| out.count(number));
    }
}
