//! The passes that a host can ask for, and the hooks that it can give them.

use std::sync::Arc;

use tenbuf::Pipeline;
use tenbuf::bufferization::{BufferizationPipeline, OneShotBufferize};
use tenbuf::ir::bufferize::{BufferizeOptions, dynamic_buffer_type};
use tenbuf::ir::pass::{self, OptionDef, PassDef, PipelineError};
use tenbuf::ir::{Attr, Type};

use super::abi::{NONE, OptionInfo, OptionKind, PassInfo, Question, Request, Span, Stage, Text};
use super::link::origin;
use super::{Guest, SharedLink};

fn lasting(text: &'static str) -> Text {
    Span::of(text.as_bytes())
}

fn option_info(option: &OptionDef) -> OptionInfo {
    let (kind, initial) = match option.kind {
        pass::OptionKind::Flag(initial) => (OptionKind::Flag, initial.to_string()),
        pass::OptionKind::Integer(initial) => (OptionKind::Word, initial.to_string()),
        pass::OptionKind::Unsigned(initial) => (OptionKind::Word, initial.to_string()),
        pass::OptionKind::Text(initial) | pass::OptionKind::Choice { default: initial, .. } => {
            (OptionKind::Word, initial.into())
        }
        pass::OptionKind::List => (OptionKind::List, String::new()),
        _ => (OptionKind::Word, String::new()),
    };
    OptionInfo { name: lasting(option.name), help: lasting(option.help), kind, initial: lasting(initial.leak()) }
}

pub(super) fn list() -> Span<PassInfo> {
    let info = |pass: &&PassDef| PassInfo {
        name: lasting(pass.name),
        summary: lasting(pass.summary),
        options: Span::of(pass.options.iter().map(option_info).collect::<Vec<_>>().leak()),
    };
    Span::of(pass::passes().iter().map(info).collect::<Vec<_>>().leak())
}

/// What runs for `request`, whose pass has this `name` and these `options`.
pub(super) fn pipeline(
    name: &str,
    options: &str,
    request: &Request,
    link: &SharedLink,
) -> Result<Pipeline, PipelineError> {
    let mut pipeline = Pipeline::new();
    pipeline.push(name, options)?;
    if let Some(whole) = pipeline.find::<BufferizationPipeline>() {
        let [on_tensors, on_buffers] = whole.halves();
        return Ok(match request.stage {
            Stage::Whole => pipeline.clone(),
            Stage::OnTensors => on_tensors.clone(),
            Stage::OnBuffers => on_buffers.clone(),
        });
    }
    let Some(one_shot) = pipeline.find::<OneShotBufferize>() else { return Ok(pipeline) };
    let mut options = one_shot.options().clone();
    if request.denied.size > 0 {
        options.op_filter = Some(Arc::new(|ir, op| !Guest::of(ir).denied.contains(&(origin(op.loc(ir)), op.kind(ir)))));
    }
    if request.has_type_hooks {
        add_type_hooks(&mut options, link);
    }
    let mut hooked = Pipeline::new();
    hooked.push_pass("one-shot-bufferize", one_shot.with_options(options));
    Ok(hooked)
}

fn add_type_hooks(options: &mut BufferizeOptions, shared: &SharedLink) {
    let link = shared.clone();
    options.default_memory_space = Some(Arc::new(move |tensor| {
        let mut link = link.lock();
        let tensor = link.type_number(tensor).ok()?;
        let space = link.ask(Question::MemorySpace { tensor })?;
        link.attr(space).ok()
    }));
    let link = shared.clone();
    options.convert_type = Some(Arc::new(move |tensor, space| {
        converted(&link, tensor, space, |tensor, space| Question::UnknownType { tensor, space })
    }));
    let link = shared.clone();
    options.convert_boundary_type = Some(Arc::new(move |ir, function, tensor, space| {
        let origin = origin(function.loc(ir));
        converted(&link, tensor, space, |tensor, space| Question::BoundaryType { origin, tensor, space })
    }));
}

/// The host's buffer type for `tensor` in `space`. If it has none, the type that fits every buffer.
fn converted(link: &SharedLink, tensor: Type, space: Option<Attr>, question: impl Fn(u32, u32) -> Question) -> Type {
    let ask = || {
        let mut link = link.lock();
        let tensor = link.type_number(tensor).ok()?;
        let space = space.map_or(Ok(NONE), |space| link.attr_number(space)).ok()?;
        let buffer = link.ask(question(tensor, space))?;
        link.ty(buffer).ok()
    };
    ask().unwrap_or_else(|| dynamic_buffer_type(tensor, space))
}
