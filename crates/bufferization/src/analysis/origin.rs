//! The chain of causes in a refusal: why a value is not in the buffer that it should be in.

use tenbuf_ir::bufferize::Relation;
use tenbuf_ir::{Diagnostic, Value};

use super::graph::{Decision, Edge, ValueId};
use super::queries::State;
use crate::names::name;

/// How many views and joins are named on the way. More would bury the cause.
const MAX_LINKS: usize = 6;

impl State<'_> {
    /// Follows the buffer of `value` back to where it starts, and adds a note for each step that changes it.
    pub(super) fn trace_origin(&self, value: Value, mut error: Diagnostic) -> Diagnostic {
        let ir = self.ir;
        let graph = &self.graph;
        let Some(first) = graph.value_id(value) else { return error };
        let called = |id: ValueId| name(ir, graph[id].value);
        let mut current = first;
        // The last value that a note has named. Those since are all the same buffer, and are left out.
        let mut named = first;
        let mut links = 0;
        // Each step goes to an earlier value, so this ends.
        loop {
            let it = called(current);
            let loc = graph[current].value.loc(ir);
            let edge = self.suspect_source(current);
            let changes_buffer = edge.is_none_or(|edge| {
                edge.relation == Relation::Unknown
                    || graph[edge.from].decision != Decision::InPlace
                    || self.earlier_sources(current).nth(1).is_some()
            });
            if changes_buffer && named != current && (links < MAX_LINKS || edge.is_none()) {
                error = error.note(graph[named].value.loc(ir), format!("{} is in the buffer of {it}", called(named)));
            }
            let Some(edge) = edge else {
                return error.note(loc, format!("{it} {}", self.describe_start(current, first)));
            };
            let source = graph[edge.from].value;
            if let Some(cause) = graph.cause(edge.from) {
                return cause.explain(ir, error.note(loc, format!("{it} is in a copy of {}", called(source))));
            }
            if changes_buffer {
                let how = if edge.definite { "is only a view of a part of" } else { "may be in the buffer of" };
                if links < MAX_LINKS {
                    error = error.note(loc, format!("{it} {how} {}", called(source)));
                }
                named = source;
                links += 1;
            }
            current = source;
        }
    }

    fn earlier_sources(&self, value: ValueId) -> impl Iterator<Item = &Edge> {
        self.graph.incoming(value).filter(move |edge| self.graph[edge.from].value < value)
    }

    /// The source of `value` that is likeliest to be the cause: one that is copied, or else one that is no argument.
    fn suspect_source(&self, value: ValueId) -> Option<&Edge> {
        self.earlier_sources(value).min_by_key(|edge| {
            let operand = &self.graph[edge.from];
            let whole = self.graph[self.equivalents[operand.value.index()]].value;
            (operand.decision == Decision::InPlace, whole.is_argument(self.ir))
        })
    }

    /// What to say of `start`, at which the buffer of `yielded` begins.
    fn describe_start(&self, start: ValueId, yielded: ValueId) -> String {
        let graph = &self.graph;
        let value = graph[start].value;
        if graph[start].defined_at < graph[graph[graph[yielded].block].region].start {
            "is defined outside the loop, in a buffer of its own".into()
        } else if value.is_argument(self.ir) {
            format!("is argument #{} of its block", value.position(self.ir))
        } else {
            "gets a buffer of its own here".into()
        }
    }
}
