//! Writes an op as [words](super::abi::Request::ops) for the host.

use tenbuf::ir::hashbrown::HashMap;
use tenbuf::ir::{
    Attr, Block, Diagnostic, Dict, Id, Ir, Op, OpKind, Region, Result, Table, Value, assembly, with_stack,
};

use super::abi::NONE;
use super::link::{Link, origin};
use super::stand_ins::IMPOSSIBLE;

struct Encoder<'a> {
    ir: &'a Ir,
    link: &'a mut Link,
    words: Vec<u32>,
    /// The items for the name, the properties and the attributes of an op.
    headers: HashMap<(OpKind, Dict), [u32; 3]>,
    blocks: Table<Block, u32>,
}

pub(super) fn encode(ir: &mut Ir, root: Op, link: &mut Link) -> Result<Vec<u32>> {
    for op in root.walk(ir).collect::<Vec<_>>() {
        op.kind(ir).expand(ir, op);
    }
    let mut encoder = Encoder { ir, link, words: Vec::new(), headers: HashMap::new(), blocks: Table::default() };
    encoder.op(root)?;
    Ok(encoder.words)
}

impl Encoder<'_> {
    fn count(&mut self, count: usize) {
        self.words.push(count as u32);
    }

    fn definition(&mut self, value: Value) -> Result<()> {
        let ty = self.link.type_number(value.ty(self.ir));
        self.words.push(ty.map_err(|problem| Diagnostic::error(value.loc(self.ir), problem))?);
        self.count(value.index());
        Ok(())
    }

    fn header(&mut self, op: Op) -> Result<[u32; 3], String> {
        let ir = self.ir;
        let key = (op.kind(ir), op.attrs(ir));
        if let Some(&known) = self.headers.get(&key) {
            return Ok(known);
        }
        let (properties, attrs) = assembly::generic_attrs(ir, op);
        let attrs = (!attrs.is_empty()).then(|| Attr::dict(Dict::new(attrs)));
        let mut number = |attr: Option<Attr>| attr.map_or(Ok(NONE), |attr| self.link.attr_number(attr));
        let header = [number(Some(Attr::string(op.name(ir))))?, number(properties)?, number(attrs)?];
        self.headers.insert(key, header);
        Ok(header)
    }

    fn op(&mut self, op: Op) -> Result<()> {
        let ir = self.ir;
        if op.kind(ir) == *IMPOSSIBLE {
            let error = Diagnostic::error(op.loc(ir), "this needs a copy of a value whose buffer is no memref");
            return Err(error.help("no interface of MLIR makes one; copy the value with an op of its dialect first"));
        }
        let [name, properties, attrs] = self.header(op).map_err(|problem| Diagnostic::error(op.loc(ir), problem))?;
        self.words.extend([name, origin(op.loc(ir)), properties, attrs]);
        self.count(op.results(ir).len());
        op.results(ir).iter().try_for_each(|&result| self.definition(result))?;
        self.count(op.operands(ir).len());
        op.operands(ir).iter().for_each(|operand| self.count(operand.index()));
        self.count(op.successors(ir).len());
        self.words.extend(op.successors(ir).iter().map(|&block| self.blocks[block]));
        self.count(op.regions(ir).len());
        op.regions(ir).iter().try_for_each(|&region| with_stack(|| self.region(region)))
    }

    fn region(&mut self, region: Region) -> Result<()> {
        let ir = self.ir;
        self.count(region.blocks(ir).count());
        for (block, number) in region.blocks(ir).zip(0..) {
            self.blocks[block] = number;
            self.count(block.arguments(ir).len());
            for &argument in block.arguments(ir) {
                self.words.push(origin(argument.loc(ir)));
                self.definition(argument)?;
            }
        }
        for block in region.blocks(ir) {
            self.count(block.ops(ir).count());
            block.ops(ir).try_for_each(|op| self.op(op))?;
        }
        Ok(())
    }
}
