//! A module, prepared to be run on symbols.

use std::cell::RefCell;

use hashbrown::HashMap;
use tenbuf_dialect_linalg::Structured;
use tenbuf_interp::{Eval, ScalarFn, ScalarOp};
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Attr, Dict, Ident, Ir, Op, OpKind, Symbols, Type};

use crate::ops::{self, Meaning};
use crate::term::Head;

pub(crate) struct Program {
    /// A copy in which each named linalg op has its body.
    pub(crate) ir: Ir,
    pub(crate) symbols: Symbols,
    pub(crate) mutable_globals: Vec<Global>,
    meanings: HashMap<OpKind, Meaning>,
    heads: RefCell<HashMap<Op, Head>>,
}

/// A `memref.global` or an `ml_program.global`.
#[derive(Clone, Copy)]
pub(crate) struct Global {
    pub(crate) op: Op,
    pub(crate) name: Ident,
    pub(crate) ty: Type,
    pub(crate) initial: Option<Attr>,
    pub(crate) is_mutable: bool,
}

impl Global {
    pub(crate) fn of(ir: &Ir, op: Op) -> Option<Self> {
        let (initial, is_mutable) = match op.name(ir) {
            "memref.global" => (op.attr(ir, "initial_value"), op.attr(ir, "constant").is_none()),
            "ml_program.global" => (op.attr(ir, "value"), op.attr(ir, "is_mutable").is_some()),
            _ => return None,
        };
        let (name, ty) = (op.symbol_name(ir)?, op.attr(ir, "type")?.as_type()?);
        Some(Global { op, name, ty, initial: initial.filter(|it| it.is_elements()), is_mutable })
    }
}

impl Program {
    pub(crate) fn new(original: &Ir) -> Self {
        let mut ir = original.clone();
        for op in original.root().walk(original).filter(|&op| Structured::of(original, op).is_some()) {
            op.kind(original).expand(&mut ir, op);
        }
        let (mut meanings, mut mutable_globals) = (HashMap::new(), Vec::new());
        for op in ir.root().walk(&ir) {
            meanings.entry(op.kind(&ir)).or_insert_with(|| ops::meaning(&ir, op));
            mutable_globals.extend(Global::of(&ir, op).filter(|global| global.is_mutable));
        }
        Program { symbols: Symbols::new(&ir), ir, mutable_globals, meanings, heads: RefCell::default() }
    }

    pub(crate) fn meaning(&self, op: Op) -> Meaning {
        self.meanings[&op.kind(&self.ir)]
    }

    /// The functions, each with the path of symbol names that leads to it.
    pub(crate) fn functions(&self) -> Vec<(String, Function)> {
        let ir = &self.ir;
        let path = |function: Function| {
            let inner = function.0.ancestors(ir).filter(|&op| op != ir.root());
            let mut names: Vec<_> = inner.filter_map(|op| Some(op.symbol_name(ir)?.as_str())).collect();
            names.reverse();
            names.join("::@")
        };
        Function::all(ir, ir.root()).into_iter().map(|function| (path(function), function)).collect()
    }

    /// The head of `result` of `op`, as an uninterpreted function. It is the same for an op on tensors and on buffers.
    pub(crate) fn head(&self, op: Op, result: usize) -> Head {
        let head = *self.heads.borrow_mut().entry(op).or_insert_with(|| self.first_head(op));
        match head {
            Head::Op { kind, attrs, types, .. } => Head::Op { kind, attrs, types, result },
            _ => head,
        }
    }

    fn first_head(&self, op: Op) -> Head {
        let (ir, kind) = (&self.ir, op.kind(&self.ir));
        let matters = |&(name, value): &(Ident, Attr)| {
            let name = name.as_str();
            name != "operandSegmentSizes" && kind.default_attr(name) != Some(value)
        };
        let attrs = Dict::new(op.attrs(ir).entries().iter().copied().filter(matters));
        let inputs: Vec<_> = op.operand_types(ir).map(Type::element).collect();
        let outputs: Vec<_> = op.result_types(ir).filter(|ty| !ty.is_tensor()).map(Type::element).collect();
        let outputs = if op.has(ir, tenbuf_ir::decl::Trait::Elementwise) {
            op.result_types(ir).map(Type::element).collect()
        } else {
            outputs
        };
        Head::Op { kind, attrs, types: Type::function(&inputs, &outputs), result: 0 }
    }

    /// What the interpreter computes for `result` of an elementwise `op`.
    pub(crate) fn scalar_function(&self, op: Op, result: usize) -> Option<ScalarFn> {
        let ir = &self.ir;
        let fits = |ty: Type| {
            ty.element().is_index() || ty.element().bit_width().is_some_and(|width| (1..=64).contains(&width))
        };
        let model = op.model::<dyn Eval>(ir).filter(|_| op.operand_types(ir).chain(op.result_types(ir)).all(fits))?;
        model.scalar(ScalarOp::new(ir, op, result))
    }
}
