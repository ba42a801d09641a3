//! How the signature of a function corresponds to the one that it had before it was bufferized.

use tenbuf_ir::interfaces::{AddedArgument, Function};
use tenbuf_ir::{Ir, Type};

/// Where the second function puts one result of the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In this result.
    Result(usize),
    /// In this argument.
    Argument(usize),
}

/// What an argument is for that only the second function has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extra {
    /// This result of the first.
    Output(usize),
    /// Temporaries.
    Workspace,
}

/// How two signatures correspond.
pub struct Correspondence {
    /// One for each result of the first.
    pub places: Vec<Place>,
    /// One for each argument of the second that follows those of the first.
    pub extras: Vec<Extra>,
    /// For each argument of the first: whether it is a tensor whose buffer must stay as it is.
    pub is_read_only: Vec<bool>,
}

fn corresponds(old: Type, new: Type) -> bool {
    let is_container = |ty: Type| ty.is_tensor() || ty.is_memref();
    old == new
        || (is_container(old) && is_container(new) && old.element() == new.element() && old.is_shape_compatible(new))
}

impl Correspondence {
    /// None if they do not. Unless the second records where its results are, those that it lacks must be its trailing
    /// arguments, in order.
    pub fn of((old_ir, old): (&Ir, Function), (new_ir, new): (&Ir, Function)) -> Option<Self> {
        let (shared, inputs, outputs) = (old.inputs(old_ir).len(), new.inputs(new_ir), new.outputs(new_ir));
        let is_shared =
            |position: usize| inputs.get(position).is_some_and(|&it| corresponds(old.inputs(old_ir)[position], it));
        let recorded = new.result_places(new_ir).filter(|_| old.result_places(old_ir).is_none());
        if !(0..shared).all(is_shared) || recorded.as_ref().is_some_and(|it| it.len() != old.outputs(old_ir).len()) {
            return None;
        }

        let mut places = Vec::new();
        let mut extras = vec![None; inputs.len() - shared];
        let (mut next_result, mut next_extra) = (0, shared);
        for (number, &ty) in old.outputs(old_ir).iter().enumerate() {
            let is_next_extra = inputs.get(next_extra).is_some_and(|&new| new.is_memref() && corresponds(ty, new));
            let argument = recorded.as_ref().map_or(is_next_extra.then_some(next_extra), |recorded| recorded[number]);
            let Some(position) = argument else {
                corresponds(ty, *outputs.get(next_result)?).then_some(())?;
                places.push(Place::Result(next_result));
                next_result += 1;
                continue;
            };
            corresponds(ty, inputs[position]).then_some(())?;
            places.push(Place::Argument(position));
            if let Some(extra) = position.checked_sub(shared) {
                extras[extra] = Some(Extra::Output(number));
                next_extra = position + 1;
            }
        }
        let is_workspace =
            |position| matches!(new.added_argument(new_ir, position), Some(AddedArgument::Workspace { .. }));
        let extras =
            extras.into_iter().zip(shared..).map(|(extra, at)| extra.or(is_workspace(at).then_some(Extra::Workspace)));

        let mut holds_result = vec![false; inputs.len()];
        places.iter().for_each(|place| {
            if let Place::Argument(position) = *place {
                holds_result[position] = true;
            }
        });
        let is_read_only = |position: usize| {
            let attrs = old.argument_attrs(old_ir, position);
            let is_promised = attrs.get("bufferization.writable").and_then(|it| it.as_bool()) == Some(false)
                || attrs.get("bufferization.access").and_then(|it| it.as_str()).is_some_and(|it| !it.contains("write"));
            let is_preserved = new.preserves_arguments(new_ir) && !holds_result[position];
            old.inputs(old_ir)[position].is_tensor() && (is_promised || is_preserved)
        };
        let is_read_only = (0..shared).map(is_read_only).collect();
        (next_result == outputs.len()).then_some(Correspondence {
            places,
            extras: extras.collect::<Option<_>>()?,
            is_read_only,
        })
    }
}
