//! Tasks that read, write and yield tensors. The interpreter runs each as late as it may.

use tenbuf_tests::{Programs, Scope, Tensor, check, check_round_trip, configurations, for_all};

const PLAIN: &[&str] = &["insert", "fill", "new", "generic", "extract-slice", "insert-slice", "if", "for"];

/// A task that prints what it makes of the tensors around it, after the tasks `after`.
fn printing(s: &mut Scope, after: &str) -> String {
    let token = s.name('%');
    s.line(format!("{token} = async.execute {after} {{"));
    s.region(&[], false, |s| {
        let tensor = s.any_tensor();
        s.observe(&tensor);
        s.line("async.yield");
    });
    s.line("}");
    token
}

/// An update that the tasks so far must not see.
fn update(s: &mut Scope) {
    let tensor = s.any_tensor();
    let (element, point) = (s.scalar(), s.point(&tensor));
    s.define(&tensor, format!("tensor.insert {element} into {tensor}[{point}] : {}", tensor.ty()));
}

/// Two tasks, of which only the second is awaited, or their group.
fn awaited(s: &mut Scope) {
    let first = printing(s, "");
    update(s);
    if s.one_in(2) {
        let second = printing(s, &format!("[{first}]"));
        update(s);
        return s.line(format!("async.await {second} : !async.token"));
    }
    let (second, two) = (printing(s, ""), s.constant(2));
    let group = s.value(format!("async.create_group {two} : !async.group"));
    for token in [first, second] {
        s.value(format!("async.add_to_group {token}, {group} : !async.token"));
    }
    update(s);
    s.line(format!("async.await_all {group}"));
}

/// A task that yields a tensor, and perhaps another that goes on with it.
fn yielding(s: &mut Scope) {
    let model = Tensor::shaped(&[4], false);
    let ty = format!("!async.value<{}>", model.ty());
    let mut value = None;
    for _ in 0..=s.choose(2) {
        let (token, yielded) = (s.name('%'), s.name('%'));
        let arguments: Vec<Tensor> = value.iter().map(|_| s.named(&model)).collect();
        let given = value.map_or(String::new(), |value| format!("({value} as {}: {ty})", arguments[0]));
        s.line(format!("{token}, {yielded} = async.execute {given} -> {ty} {{"));
        s.region(&arguments, false, |s| s.finish("async.yield", std::slice::from_ref(&model)));
        s.line("}");
        update(s);
        value = Some(yielded);
    }
    for value in value.iter().cycle().take(1 + s.choose(2)) {
        s.define(&model, format!("async.await {value} : {ty}"));
    }
}

fn programs() -> Programs {
    Programs::standard().only(PLAIN).with("awaited", 6, awaited).with("yielding", 6, yielding).up_to(6)
}

#[test]
fn a_task_that_runs_late_sees_the_tensors_that_it_was_given() {
    for_all((programs().strategy(), configurations()), 150, |(program, configuration)| {
        check(program.text(), &configuration)
    });
}

#[test]
fn a_task_that_is_never_awaited_frees_its_buffers_or_is_refused() {
    let programs = Programs::standard().only(PLAIN).with("task", 6, |s| _ = printing(s, "")).up_to(6);
    for_all((programs.strategy(), configurations()), 100, |(program, configuration)| {
        check(program.text(), &configuration)
            .or_else(|it| if it.contains("help: await the task") { Ok(()) } else { Err(it) })
    });
}

#[test]
fn the_syntax_of_tasks_round_trips() {
    for_all(programs().strategy(), 20, |program| check_round_trip(program.text()));
}
