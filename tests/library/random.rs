//! Random programs with described ops do the same before and after. They run with each op's twin in its place.

use tenbuf::OpModels;
use tenbuf::interp::{CompareOptions, Verdict, compare};
use tenbuf_tests::{Programs, Scope, Tensor, configurations, for_all};

use crate::reference::MODELS;

fn call(op: &str, operands: &[&Tensor], results: &str) -> String {
    let list = |show: fn(&Tensor) -> String| operands.iter().map(|it| show(it)).collect::<Vec<_>>().join(", ");
    format!("\"npu.{op}\"({}) : ({}) -> ({results})", list(Tensor::to_string), list(Tensor::ty))
}

fn write(s: &mut Scope) {
    let a = s.any_tensor();
    let (b, c, overwritten, ty) = (s.like(&a), s.like(&a), s.destination(&a), a.ty());
    let op = match s.choose(6) {
        0 => call("add", &[&a, &b, &overwritten], &ty),
        1 => call("rotate", &[&a, &overwritten], &ty),
        2 => call("rotate_dense", &[&a, &overwritten], &ty),
        3 => call("accumulate", &[&a, &b], &ty),
        4 => call("shifted", &[&a], &ty),
        _ => {
            let results = [s.named(&a), s.named(&a)];
            s.line(format!(
                "{}, {} = {}",
                results[0],
                results[1],
                call("spread", &[&a, &b, &c], &format!("{ty}, {ty}"))
            ));
            return s.offer(&results);
        }
    };
    s.define(&a, op);
}

fn view(s: &mut Scope) {
    let source = s.any_tensor();
    let (op, sizes) = match *source.sizes() {
        [rows, columns] if rows * columns <= 8 => ("flatten", vec![rows * columns]),
        _ => ("head", vec![2; source.sizes().len()]),
    };
    let result = Tensor::shaped(&sizes, false);
    s.define(&result, call(op, &[&source], &result.ty()));
}

fn read(s: &mut Scope) {
    let tensor = s.any_tensor();
    let sum = s.value(call("sum", &[&tensor], "i32"));
    s.line(format!("vector.print {sum} : i32"));
}

/// `npu.shifted` allocates, so its twin is an allocation and a rotation into that.
fn with_twins(text: &str) -> String {
    let line = |line: &str| match line.split_once(" = \"npu.shifted\"(") {
        None => line.replace("\"npu.", "\"twin."),
        Some((result, rest)) => {
            let (source, types) = rest.split_once(") : (").unwrap();
            let (from, to) = types.split_once(") -> ").unwrap();
            let (to, result) = (to.trim_matches(['(', ')']), result.trim());
            let name = format!("%twin_{}", &result[1..]);
            let (dialect, make) = if to.starts_with("tensor") { ("tensor", "empty") } else { ("memref", "alloc") };
            let size = if to.contains('?') { format!("{name}_size") } else { String::new() };
            let start = format!(
                "{name}_zero = arith.constant 0 : index\n{name}_size = {dialect}.dim {source}, {name}_zero : {from}\n"
            );
            let new = format!("{dialect}.{make}({size}) : {to}");
            match dialect {
                "tensor" => format!(
                    "{start}{name} = {new}\n{result} = \"twin.rotate\"({source}, {name}) : ({from}, {to}) -> {to}"
                ),
                _ => format!("{start}{result} = {new}\n\"twin.rotate\"({source}, {result}) : ({from}, {to}) -> ()"),
            }
        }
    };
    text.lines().map(|it| line(it) + "\n").collect()
}

#[test]
fn described_ops_keep_their_meaning() {
    let models = OpModels::from_toml("ops.toml", MODELS).unwrap();
    let programs = Programs::standard().with("write", 60, write).with("view", 20, view).with("read", 10, read);
    for_all((programs.strategy(), configurations()), 100, |(program, configuration)| {
        let output = models.run(program.text(), &configuration.pipeline).map_err(|error| error.to_string())?;
        let parse = |text| tenbuf::parse("twin", with_twins(text)).map_err(|error| error.to_string());
        let mut options = CompareOptions::default();
        (options.inputs, options.allow_leaks) = (4, !configuration.frees);
        let comparison = compare(&parse(program.text())?, &parse(&output)?, &options);
        if comparison.verdict() == Verdict::Agree { Ok(()) } else { Err(format!("{comparison}\n{output}")) }
    });
}
