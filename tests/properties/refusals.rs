//! Programs that may be refused, and what the analysis says about its decisions.

use proptest::sample::select;
use tenbuf::bufferization::analyze;
use tenbuf::ir::bufferize::BufferizeOptions;
use tenbuf_tests::{Configuration, Programs, Scope, check, for_all};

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
