//! Programs that may be refused, and what the analysis says about its decisions.

use proptest::sample::select;
use tenbuf::Pipeline;
use tenbuf::bufferization::analyze;
use tenbuf::ir::bufferize::BufferizeOptions;
use tenbuf::ir::{ParseOptions, PrintOptions};
use tenbuf_tests::{Configuration, Programs, Scope, Tensor, check, for_all};

/// As [`check`], but the passes may refuse the program with a located error that offers a cure.
fn check_or_cure(text: &str, pipeline: &str) -> Result<(), String> {
    match tenbuf::run(text, pipeline) {
        Ok(_) => check(text, &Configuration::new(pipeline, true)),
        Err(error) if error.to_string().starts_with("<input>:") && error.to_string().contains("help: ") => Ok(()),
        Err(error) => Err(error.to_string()),
    }
}

#[test]
fn loops_that_may_not_allocate_are_right_or_refused() {
    let names = ["insert", "print", "new", "select", "extract-slice", "cast", "if", "for", "while", "call"];
    for_all(Programs::standard().only(&names).up_to(8).strategy(), 150, |program| {
        check_or_cure(program.text(), "one-shot-bufferize{bufferize-function-boundaries},buffer-deallocation-pipeline")
    });
}

/// A buffer that the program frees, or stores, in one of the ways that deallocation must honour or refuse.
fn claim(s: &mut Scope) {
    const TYPE: &str = "memref<2xi32>";
    let (flag, scalar, zero, one, trips) = (s.flag(), s.scalar(), s.constant(0), s.constant(1), s.constant(2));
    let make = |s: &mut Scope| {
        let buffer = s.value(format!("memref.alloc() : {TYPE}"));
        s.line(format_args!("linalg.fill ins({scalar} : i32) outs({buffer} : {TYPE})"));
        buffer
    };
    let show = |s: &mut Scope, buffer: &str| {
        let element = s.value(format!("memref.load {buffer}[{zero}] : {TYPE}"));
        s.line(format_args!("vector.print {element} : i32"));
    };
    let buffer = make(s);
    show(s, &buffer);
    let free = format!("memref.dealloc {buffer} : {TYPE}");
    match s.choose(6) {
        0 => s.line(format_args!("scf.if {flag} {{\n{free}\n}}")),
        1 => s.line(format_args!("scf.if {flag} {{\n{free}\n}} else {{\n{free}\n}}")),
        2 => {
            let other = make(s);
            let chosen = s.value(format!("arith.select {flag}, {buffer}, {other} : {TYPE}"));
            s.line(format_args!("memref.dealloc {chosen} : {TYPE}"));
        }
        3 => {
            let cast = s.value(format!("memref.cast {buffer} : {TYPE} to memref<?xi32>"));
            s.line(format_args!("memref.dealloc {cast} : memref<?xi32>"));
        }
        4 => s.line(format_args!("bufferization.dealloc ({buffer} : {TYPE}) if ({flag})")),
        _ => {
            let (table, counter) = (s.value(format!("memref.alloca() : memref<2x{TYPE}>")), s.name('%'));
            s.line(format_args!("scf.for {counter} = {zero} to {trips} step {one} {{"));
            let item = make(s);
            s.line(format_args!("memref.store {item}, {table}[{counter}] : memref<2x{TYPE}>\n}}"));
            let first = s.value(format!("memref.load {table}[{zero}] : memref<2x{TYPE}>"));
            show(s, &first);
        }
    }
}

#[test]
fn claims_on_buffers_are_honoured_or_refused() {
    let programs = Programs::standard().only(&["print", "if", "for", "branch", "call"]).with("claim", 20, claim);
    let pipelines = select(&["bufferization-pipeline", tenbuf::DEFAULT_PIPELINE][..]);
    for_all((programs.up_to(4).strategy(), pipelines), 150, |(program, pipeline)| {
        check_or_cure(program.text(), pipeline)
    });
}

/// An unknown op whose region reads a tensor.
fn task(s: &mut Scope) {
    let (tensor, zero, name) = (s.like(&Tensor::shaped(&[4], false)), s.constant(0), s.name('%'));
    let read = format!("{name} = tensor.extract {tensor}[{zero}] : {}\nvector.print {name} : i32", tensor.ty());
    s.line(format_args!("\"task.start\"() ({{\n{read}\n\"task.end\"() : () -> ()\n}}) : () -> ()"));
}

/// `text` with the body of each task moved to the end of the function.
fn run_late(text: &str) -> String {
    let Some((head, rest)) = text.split_once("\"task.start\"() ({") else { return text.into() };
    let (body, rest) = rest.split_once("\"task.end\"() : () -> ()").unwrap();
    let (between, tail) = rest.split_once("}) : () -> ()").unwrap().1.rsplit_once("return").unwrap();
    run_late(&format!("{head}{between}scf.execute_region {{{body}scf.yield\n}}\nreturn{tail}"))
}

#[test]
fn a_region_that_runs_late_sees_the_tensors_that_it_was_given() {
    let programs =
        Programs::standard().only(&["insert", "fill", "new", "generic", "extract-slice"]).with("task", 6, task);
    let mut options = ParseOptions::default();
    options.allow_unregistered = true;
    let pipeline = Pipeline::parse("one-shot-bufferize{bufferize-function-boundaries}").unwrap();
    for_all(programs.up_to(6).strategy(), 100, |program| {
        let mut module = tenbuf::parse_with("input", program.text(), &options).map_err(|error| error.to_string())?;
        tenbuf::run_on(&mut module, &pipeline).map_err(|error| error.to_string())?;
        // Names that are unique in a region need not be so once it has moved past others.
        let output = module.print(&PrintOptions::default()).to_string();
        let [before, after] =
            [program.text(), &output].map(|text| tenbuf::parse("late", run_late(&renamed(text))).unwrap());
        let mut wanted = tenbuf::interp::CompareOptions::default();
        wanted.allow_leaks = true;
        let comparison = tenbuf::interp::compare(&before, &after, &wanted);
        if comparison.verdict() == tenbuf::interp::Verdict::Agree {
            Ok(())
        } else {
            Err(format!("{comparison}{output}"))
        }
    });
}

/// `text` with a name of its own for the element that each task prints.
fn renamed(text: &str) -> String {
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    for at in (2..lines.len()).filter(|&at| text.lines().nth(at).unwrap().contains("task.end")) {
        let name = lines[at - 1].split_whitespace().nth(1).unwrap().to_string();
        for line in &mut lines[at - 2..at] {
            *line = line.replacen(&format!("{name} "), "%printed ", 1);
        }
    }
    lines.join("\n")
}

#[test]
fn each_operand_that_is_marked_out_of_place_is_a_planned_copy() {
    const ANNOTATE: &str = "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops \
        test-analysis-only print-conflicts dump-alias-sets}";
    let mut options = BufferizeOptions::default();
    (options.function_boundaries, options.allow_return_allocs_from_loops) = (true, true);
    for_all(Programs::wide().up_to(12).strategy(), 100, |program| {
        let module = tenbuf::parse("input", program.text()).unwrap();
        let planned = analyze(&module, module.root(), &options).unwrap().copies().count();
        let annotated = tenbuf::run(program.text(), ANNOTATE).unwrap().matches("\"false\"").count();
        if annotated <= planned {
            Ok(())
        } else {
            Err(format!("{annotated} operands are marked, and {planned} copied"))
        }
    });
}
