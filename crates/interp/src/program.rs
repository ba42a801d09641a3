//! A module made ready to run: what is worked out once, however many runs there are.

use std::cell::RefCell;

use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::smallvec::SmallVec;
use tenbuf_ir::{Attr, Block, Ir, Op, Symbols, Table, Value};

use crate::scalar::is_representable;
use crate::{Datum, Eval, ScalarFn, ScalarOp};

/// How to execute one op.
#[derive(Clone, Default)]
pub(crate) struct Step {
    /// None also if the op has a value that is too wide.
    pub(crate) model: Option<&'static dyn Eval>,
    /// The function for each result of an elementwise op.
    pub(crate) functions: SmallVec<[ScalarFn; 1]>,
    /// The values of its block that nothing after it needs.
    pub(crate) dying: SmallVec<[Value; 2]>,
}

pub(crate) struct Program {
    pub(crate) ir: Ir,
    pub(crate) symbols: Symbols,
    pub(crate) steps: Table<Op, Step>,
    /// The op that may take a value away: it uses it once, directly, and last.
    pub(crate) taker: Table<Value, Option<Op>>,
    pub(crate) constants: RefCell<HashMap<Attr, Datum>>,
    /// The blocks that some run has entered.
    pub(crate) entered: RefCell<Table<Block, bool>>,
}

impl Program {
    pub(crate) fn new(original: &Ir) -> Self {
        let mut ir = original.clone();
        for op in original.root().walk(original) {
            if let Some(model) = op.model::<dyn Eval>(original) {
                model.prepare(&mut ir, op);
            }
        }
        let (mut steps, mut taker) = (Table::<Op, Step>::default(), Table::default());
        for op in ir.root().walk(&ir) {
            let fits = op.operand_types(&ir).chain(op.result_types(&ir)).all(is_representable);
            if let Some(model) = op.model::<dyn Eval>(&ir).filter(|_| fits) {
                let function = |result| model.scalar(ScalarOp { ir: &ir, op, result });
                steps[op].functions = (0..op.results(&ir).len()).map_while(function).collect();
                steps[op].model = Some(model);
            }
        }
        for (value, (last, is_only)) in last_uses(&ir) {
            steps[last].dying.push(value);
            taker[value] = is_only.then_some(last);
        }
        let symbols = Symbols::new(&ir);
        Program { ir, symbols, steps, taker, constants: RefCell::default(), entered: RefCell::default() }
    }

    /// The functions, each with the path of symbol names that leads to it, joined by `::@`.
    pub(crate) fn functions(&self) -> Vec<(String, Function)> {
        let all = Function::all(&self.ir, self.ir.root()).into_iter();
        all.map(|function| (self.path(function.0), function)).collect()
    }

    pub(crate) fn path(&self, symbol: Op) -> String {
        let inner = symbol.ancestors(&self.ir).filter(|&op| op != self.ir.root());
        let mut names: Vec<_> = inner.filter_map(|op| Some(op.symbol_name(&self.ir)?.as_str())).collect();
        names.reverse();
        names.join("::@")
    }
}

/// For each value that is used only under its own block: the last op of that block that needs it, and whether that op
/// has it as just one operand and nowhere inside.
fn last_uses(ir: &Ir) -> impl Iterator<Item = (Value, (Op, bool))> {
    let (mut last, mut escapes) = (Table::<Value, Option<(Op, bool)>>::default(), Table::<Value, bool>::default());
    let mut values = Vec::new();
    for op in ir.root().walk(ir) {
        for &result in op.results(ir) {
            last[result] = Some((op, false));
            values.push(result);
        }
        for &value in op.operands(ir) {
            match op.ancestors(ir).find(|outer| outer.block(ir) == value.block(ir)) {
                None => escapes[value] = true,
                Some(outer) => {
                    let earlier = last[value].map(|(earlier, _)| earlier);
                    values.extend(earlier.is_none().then_some(value));
                    last[value] = Some((outer, outer == op && earlier != Some(op)));
                }
            }
        }
    }
    values.into_iter().filter_map(move |value| Some((value, last[value].filter(|_| !escapes[value])?)))
}
