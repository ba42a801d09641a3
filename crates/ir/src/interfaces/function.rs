//! Functions and calls, of any dialect.

use crate::decl::Trait;
use crate::{Attr, Dict, Ir, Op, Region, Result, Symbols, Type, ensure};

/// An op with [`Trait::Function`]: it has `sym_name`, `function_type`, one region, and may have
/// `sym_visibility`, `arg_attrs` and `res_attrs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function(pub Op);

impl Function {
    /// `op`, if it is a function.
    pub fn of(ir: &Ir, op: Op) -> Option<Self> {
        op.has(ir, Trait::Function).then_some(Function(op))
    }

    /// The function that is `op` or holds it.
    pub fn around(ir: &Ir, op: Op) -> Option<Self> {
        op.ancestors(ir).find_map(|outer| Self::of(ir, outer))
    }

    /// The function that `call` calls, if it is a call to a known one.
    pub fn called_by(ir: &Ir, call: Op, symbols: &Symbols) -> Option<Self> {
        let callee = call.attr(ir, "callee").filter(|_| call.has(ir, Trait::Call))?;
        Self::of(ir, symbols.resolve(ir, call, callee)?)
    }

    /// The functions under `root`, in the order of the text, without those inside other functions.
    pub fn all(ir: &Ir, root: Op) -> Vec<Self> {
        let (mut walk, mut found) = (root.walk(ir), Vec::new());
        while let Some(op) = walk.next() {
            if let Some(function) = Self::of(ir, op) {
                found.push(function);
                walk.skip_regions();
            }
        }
        found
    }

    /// The functions under `roots` that have a body, in the order of the text, those inside other functions too.
    pub fn definitions(ir: &Ir, roots: &[Op]) -> Vec<Self> {
        let all = roots.iter().flat_map(|root| root.walk(ir)).filter_map(|op| Self::of(ir, op));
        all.filter(|function| !function.is_external(ir)).collect()
    }

    /// The name.
    pub fn name(self, ir: &Ir) -> &'static str {
        self.0.attr(ir, "sym_name").and_then(|name| name.as_str()).unwrap_or_default()
    }

    /// Whether code outside the module may call it.
    pub fn is_public(self, ir: &Ir) -> bool {
        self.0.attr(ir, "sym_visibility").and_then(|word| word.as_str()).is_none_or(|word| word == "public")
    }

    /// The body.
    pub fn body(self, ir: &Ir) -> Region {
        self.0.region(ir, 0)
    }

    /// Whether it is only declared.
    pub fn is_external(self, ir: &Ir) -> bool {
        self.body(ir).is_empty(ir)
    }

    /// The ops that return from it.
    pub fn returns(self, ir: &Ir) -> impl Iterator<Item = Op> {
        self.body(ir).blocks(ir).filter_map(|block| block.last(ir)).filter(|last| last.has(ir, Trait::ReturnLike))
    }

    fn signature(self, ir: &Ir) -> Option<(&'static [Type], &'static [Type])> {
        self.0.attr(ir, "function_type")?.as_type()?.signature()
    }

    /// The types of the arguments.
    pub fn inputs(self, ir: &Ir) -> &'static [Type] {
        self.signature(ir).map_or(&[], |(inputs, _)| inputs)
    }

    /// The types of the results.
    pub fn outputs(self, ir: &Ir) -> &'static [Type] {
        self.signature(ir).map_or(&[], |(_, outputs)| outputs)
    }

    /// Changes `function_type` alone; the body, the attribute lists and the calls are the caller's business.
    pub fn set_signature(self, ir: &mut Ir, inputs: &[Type], outputs: &[Type]) {
        ir.set_attr(self.0, "function_type", Attr::of_type(Type::function(inputs, outputs)));
    }

    /// The attributes of the argument at `index`.
    pub fn argument_attrs(self, ir: &Ir, index: usize) -> Dict {
        self.attrs_at(ir, "arg_attrs", index)
    }

    /// The attributes of the result at `index`.
    pub fn result_attrs(self, ir: &Ir, index: usize) -> Dict {
        self.attrs_at(ir, "res_attrs", index)
    }

    fn attrs_at(self, ir: &Ir, list: &str, index: usize) -> Dict {
        self.0.attr(ir, list).and_then(|list| list.as_array()?.get(index)?.as_dict()).unwrap_or_default()
    }

    /// Replaces the attributes of all arguments.
    pub fn set_argument_attrs(self, ir: &mut Ir, attrs: &[Dict]) {
        self.set_attr_list(ir, "arg_attrs", attrs);
    }

    /// Replaces the attributes of all results.
    pub fn set_result_attrs(self, ir: &mut Ir, attrs: &[Dict]) {
        self.set_attr_list(ir, "res_attrs", attrs);
    }

    fn set_attr_list(self, ir: &mut Ir, list: &str, attrs: &[Dict]) {
        match attrs.iter().all(|dict| dict.is_empty()) {
            true => ir.remove_attr(self.0, list),
            false => {
                ir.set_attr(self.0, list, Attr::array(&attrs.iter().map(|&dict| Attr::dict(dict)).collect::<Vec<_>>()))
            }
        }
    }

    pub(crate) fn verify(self, ir: &Ir) -> Result<()> {
        let op = self.0;
        let (inputs, outputs) =
            self.signature(ir).ok_or_else(|| op.error(ir, "requires a function type in 'function_type'"))?;
        for (list, what, count) in [("arg_attrs", "argument", inputs.len()), ("res_attrs", "result", outputs.len())] {
            let Some(dicts) = op.attr(ir, list).and_then(|list| list.as_array()) else { continue };
            ensure!(
                ir,
                op,
                dicts.len() == count,
                "expects {what} attribute array to have {count} elements, got {}",
                dicts.len()
            );
            let prefixed = |dict: &Attr| {
                dict.as_dict().is_some_and(|dict| dict.entries().iter().all(|(name, _)| name.as_str().contains('.')))
            };
            ensure!(ir, op, dicts.iter().all(prefixed), "{what}s may only have dialect attributes");
        }
        let visibility = op.attr(ir, "sym_visibility").and_then(|word| word.as_str()).unwrap_or("public");
        ensure!(
            ir,
            op,
            matches!(visibility, "public" | "private" | "nested"),
            "visibility expected to be one of [\"public\", \"private\", \"nested\"]"
        );
        let Some(entry) = self.body(ir).entry(ir) else {
            ensure!(ir, op, !self.is_public(ir), "symbol declaration cannot have public visibility");
            return Ok(());
        };
        ensure!(
            ir,
            op,
            entry.arguments(ir).len() == inputs.len(),
            "entry block must have {} arguments to match function signature",
            inputs.len()
        );
        for (index, (found, wanted)) in entry.argument_types(ir).zip(inputs).enumerate() {
            ensure!(
                ir,
                op,
                found == *wanted,
                "type of entry block argument #{index}('{found}') must match the type of the corresponding argument in function signature('{wanted}')"
            );
        }
        Ok(())
    }
}

impl Op {
    /// Whether the op may call a function that is one of its operands. That could be any whose address is taken,
    /// in this module or outside it.
    pub fn may_call_indirectly(self, ir: &Ir) -> bool {
        self.operand_types(ir).any(|ty| ty.signature().is_some()) && self.effects(ir).is_none()
    }
}
