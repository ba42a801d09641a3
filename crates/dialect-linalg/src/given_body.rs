//! The body that the generic form of a named op spells out.
//!
//! A named op stores none, since its name says what it computes. MLIR runs whatever body it is given, so to drop one that
//! computes something else would change the program. Such an op is refused.

use tenbuf_ir::decl::Trait;
use tenbuf_ir::hashbrown::HashSet;
use tenbuf_ir::{Block, Ir, Op, Result, Value, ensure};

use crate::{payload, verify};

/// Checks that `given` computes what `op`, which has no region now, stands for.
pub(crate) fn check(ir: &mut Ir, op: Op, given: Block) -> Result<()> {
    // What is wrong with the op itself is for the verifier to say.
    if given.first(ir).is_none() || !op.has_declared_parts(ir) || verify::structured(ir, op).is_err() {
        return Ok(());
    }
    let attrs = op.attrs(ir);
    payload::add_body(ir, op);
    let own = op.entry(ir, 0);
    let is_same = Comparison { ir, given, own, known: HashSet::new() }.blocks();
    ir.set_regions(op, &[]);
    ir.set_attrs(op, attrs);
    ensure!(ir, op, is_same, help: "write it as a linalg.generic", "has a body that is not the one its name stands for");
    Ok(())
}

struct Comparison<'a> {
    ir: &'a Ir,
    given: Block,
    own: Block,
    /// The pairs of values that are the same.
    known: HashSet<(Value, Value)>,
}

impl Comparison<'_> {
    fn blocks(&mut self) -> bool {
        let ir = self.ir;
        let (given, own) = (self.given.terminator(ir), self.own.terminator(ir));
        let has_effects = self.given.ops(ir).any(|op| !op.has(ir, Trait::Pure));
        !has_effects && given.kind(ir) == own.kind(ir) && self.lists(given.operands(ir), own.operands(ir))
    }

    fn lists(&mut self, given: &[Value], own: &[Value]) -> bool {
        given.len() == own.len() && given.iter().zip(own).all(|(&given, &own)| self.values(given, own))
    }

    /// It goes no deeper than the op's own body, which is short.
    fn values(&mut self, given: Value, own: Value) -> bool {
        let ir = self.ir;
        if self.known.contains(&(given, own)) {
            return true;
        }
        let is_same = given.ty(ir) == own.ty(ir)
            && match (given.defining_op(ir), own.defining_op(ir)) {
                (None, None) => given.block(ir) == Some(self.given) && given.position(ir) == own.position(ir),
                (Some(given), Some(own)) => given.kind(ir) == own.kind(ir) && self.ops(given, own),
                _ => false,
            };
        if is_same {
            self.known.insert((given, own));
        }
        is_same
    }

    /// Flags such as `fastmath` only allow more, so the op's own body is right whatever they are.
    fn ops(&mut self, given: Op, own: Op) -> bool {
        let ir = self.ir;
        if ["value", "dim"].iter().any(|name| given.attr(ir, name) != own.attr(ir, name)) {
            return false;
        }
        let is_swapped = |this: &mut Self| match (given.operands(ir), own.operands(ir)) {
            (&[first, second], own_operands) => {
                own.has(ir, Trait::Commutative) && this.lists(&[second, first], own_operands)
            }
            _ => false,
        };
        self.lists(given.operands(ir), own.operands(ir)) || is_swapped(self)
    }
}
