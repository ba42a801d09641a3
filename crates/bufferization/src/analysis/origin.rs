//! The chain of causes in a refusal: why a value is not in the buffer that it should be in.

use tenbuf_ir::bufferize::Relation;
use tenbuf_ir::{Diagnostic, Value};

use super::graph::{Decision, ValueId};
use super::queries::State;
use crate::explain::name;

/// How many views and joins are named on the way.
const MAX_LINKS: usize = 6;

impl State<'_> {
    /// Follows the buffer of `value` back to where it starts, and adds a note for each step that changes it.
    pub(super) fn trace_origin(&self, value: Value, mut error: Diagnostic) -> Diagnostic {
        let (ir, graph) = (self.ir, &self.graph);
        let Some(first) = graph.value_id(value) else { return error };
        let called = |id: ValueId| name(ir, graph[id].value);
        let (mut current, mut named, mut links) = (first, first, 0);
        // Each step goes to an earlier value, so this ends.
        loop {
            let (it, loc) = (called(current), graph[current].value.loc(ir));
            let sources = || graph.incoming(current).filter(|edge| graph[edge.from].value < current);
            let is_local = |id: ValueId| graph[self.equivalents[id.0 as usize]].value.is_argument(ir);
            let edge = sources()
                .min_by_key(|edge| (graph[edge.from].decision == Decision::InPlace, is_local(graph[edge.from].value)));
            let is_step = edge.is_none_or(|edge| {
                edge.relation == Relation::Unknown
                    || graph[edge.from].decision != Decision::InPlace
                    || sources().nth(1).is_some()
            });
            if is_step && named != current && (links < MAX_LINKS || edge.is_none()) {
                error = error.note(graph[named].value.loc(ir), format!("{} is in the buffer of {it}", called(named)));
            }
            let Some(edge) = edge else {
                let what = match graph[current].value {
                    _ if graph[current].defined_at < graph[graph[graph[first].block].region].start => {
                        "is defined outside the loop, in a buffer of its own".into()
                    }
                    value if value.is_argument(ir) => format!("is argument #{} of its block", value.position(ir)),
                    _ => "gets a buffer of its own here".to_string(),
                };
                return error.note(loc, format!("{it} {what}"));
            };
            let source = graph[edge.from].value;
            if let Decision::Copy(cause) = graph[edge.from].decision {
                let error = error.note(loc, format!("{it} is in a copy of {}", called(source)));
                return graph.causes[cause as usize].explain(ir, error);
            }
            if is_step {
                let how = if edge.definite { "is only a view of a part of" } else { "may be in the buffer of" };
                if links < MAX_LINKS {
                    error = error.note(loc, format!("{it} {how} {}", called(source)));
                }
                (named, links) = (source, links + 1);
            }
            current = source;
        }
    }
}
