//! What a public function records about how it is to be called, where its type does not say.

use super::Function;
use crate::{Attr, Ir, Op};

/// For each result that the function had on tensors: the argument that it is left in, or -1 if it is still a result.
const RESULTS: &str = "tenbuf.results";
const PRESERVES: &str = "tenbuf.preserves_arguments";
/// On an argument: the function that gives its bytes, and the alignment that it needs.
const WORKSPACE: &str = "tenbuf.workspace";
const ALIGNMENT: &str = "tenbuf.alignment";
/// On an argument: the function that gives its dynamic sizes.
const SHAPE: &str = "tenbuf.shape";

/// What an argument is that the function did not have on tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AddedArgument {
    /// A buffer for a result.
    Output {
        /// The function that gives its dynamic sizes, if it has any.
        shape: Option<Attr>,
    },
    /// Bytes for temporaries.
    Workspace {
        /// The function that gives their number.
        size: Attr,
        /// What their address must be a multiple of.
        alignment: u64,
    },
}

impl Function {
    /// For each result that it once had, the argument that it now leaves that in, if it records them.
    pub fn result_places(self, ir: &Ir) -> Option<Vec<Option<usize>>> {
        let places = self.0.attr(ir, RESULTS)?.as_i64_array()?;
        let is_argument = |&position: &usize| position < self.inputs(ir).len();
        Some(places.iter().map(|&place| usize::try_from(place).ok().filter(is_argument)).collect())
    }

    /// Starts that record.
    pub fn record_results(self, ir: &mut Ir) {
        ir.set_attr(self.0, RESULTS, Attr::i64_array(&vec![-1; self.outputs(ir).len()]));
    }

    /// Adds to the record, if there is one, that some of its present results move to these arguments.
    pub fn record_moves(self, ir: &mut Ir, moves: &[(usize, usize)]) {
        let Some(places) = self.0.attr(ir, RESULTS).and_then(Attr::as_i64_array) else { return };
        let present: Vec<usize> = (0..places.len()).filter(|&index| places[index] < 0).collect();
        let mut places = places.to_vec();
        for &(result, argument) in moves.iter().filter(|&&(result, _)| result < present.len()) {
            places[present[result]] = argument as i64;
        }
        ir.set_attr(self.0, RESULTS, Attr::i64_array(&places));
    }

    /// Whether it writes to no argument that was a tensor, except to leave a result there.
    pub fn preserves_arguments(self, ir: &Ir) -> bool {
        self.0.attr(ir, PRESERVES).is_some()
    }

    /// Records that it does.
    pub fn record_preservation(self, ir: &mut Ir) {
        ir.set_attr(self.0, PRESERVES, Attr::unit());
    }

    /// What the argument at `position` is, if it is recorded as added.
    pub fn added_argument(self, ir: &Ir, position: usize) -> Option<AddedArgument> {
        let attrs = self.argument_attrs(ir, position);
        if let Some(size) = attrs.get(WORKSPACE) {
            let alignment = attrs.get(ALIGNMENT).and_then(Attr::as_int).map_or(1, i64::unsigned_abs);
            return Some(AddedArgument::Workspace { size, alignment });
        }
        attrs.get(SHAPE).map(|shape| AddedArgument::Output { shape: shape.as_symbol().map(|_| shape) })
    }

    /// Records what the arguments at these positions are.
    pub fn record_added_arguments(self, ir: &mut Ir, added: &[(usize, AddedArgument)]) {
        let mut attrs: Vec<_> = (0..self.inputs(ir).len()).map(|position| self.argument_attrs(ir, position)).collect();
        for &(position, role) in added {
            attrs[position] = match role {
                AddedArgument::Output { shape } => attrs[position].with(SHAPE, shape.unwrap_or(Attr::unit())),
                AddedArgument::Workspace { size, alignment } => {
                    attrs[position].with(WORKSPACE, size).with(ALIGNMENT, Attr::i64(alignment as i64))
                }
            };
        }
        self.set_argument_attrs(ir, &attrs);
    }

    /// The function beside it that `name` refers to.
    pub fn sibling(self, ir: &Ir, symbols: &crate::Symbols, name: Attr) -> Option<Function> {
        let found: Op = symbols.resolve(ir, self.0, name)?;
        Function::of(ir, found)
    }
}
