//! Fusion, ordering and slices, on small networks. Their sums depend on the order of the steps, as those of floats do.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::{Index, subsequence};
use tenbuf::interp::{self, CompareOptions, compare};
use tenbuf::prove::{ProveOptions, Verdict, prove};
use tenbuf_tests::{Configuration, check, for_all};

const PASSES: &[&str] =
    &["fuse-elementwise-producers{enough=0}", "order-for-peak{enough=0}", "slice-temporaries{enough=0}"];
const ROWS: usize = 4;
/// The second is long enough for a reduction to be sliced.
const WIDTHS: [usize; 2] = [10, 64];
const KINDS: usize = 12;
const WHOLE: &str = "affine_map<(i, j) -> (i, j)>";
const ROW: &str = "affine_map<(i, j) -> (i)>";

/// The kind of a layer, the width that it may choose, and its two inputs.
type Layer = (usize, usize, Index, Index);

#[derive(Default)]
struct Network {
    text: String,
    /// Each matrix so far, with its width.
    values: Vec<(String, usize)>,
    names: usize,
}

fn matrix(rows: usize, width: usize) -> String {
    format!("tensor<{rows}x{width}xi32>")
}

impl Network {
    fn define(&mut self, op: &str) -> String {
        self.names += 1;
        self.text += &format!("%v{} = {op}\n", self.names);
        format!("%v{}", self.names)
    }

    fn filled(&mut self, ty: &str) -> String {
        let empty = self.define(&format!("tensor.empty() : {ty}"));
        self.define(&format!("linalg.fill ins(%one : i32) outs({empty} : {ty}) -> {ty}"))
    }

    /// Each input has a name, a type and a map. The body sees `%x0`, `%x1`, .. and `%old`, and defines `%new`.
    fn generic(&mut self, inputs: &[(&str, &str, &str)], (ty, map): (&str, &str), loops: &str, body: &str) -> String {
        let output =
            if body.contains("%old") { self.filled(ty) } else { self.define(&format!("tensor.empty() : {ty}")) };
        let join = |part: fn(usize, &(&str, &str, &str)) -> String| {
            inputs.iter().enumerate().map(|(at, input)| part(at, input)).collect::<Vec<_>>().join(", ")
        };
        let (names, types, maps) = (join(|_, it| it.0.into()), join(|_, it| it.1.into()), join(|_, it| it.2.into()));
        let arguments = join(|at, _| format!("%x{at}: i32"));
        let kinds: Vec<&str> =
            loops.chars().map(|kind| if kind == 'p' { "\"parallel\"" } else { "\"reduction\"" }).collect();
        self.define(&format!(
            "linalg.generic {{indexing_maps = [{maps}, {map}], iterator_types = [{}]}}
               ins({names} : {types}) outs({output} : {ty}) {{
             ^bb0({arguments}, %old: i32):\n{body}\nlinalg.yield %new : i32\n}} -> {ty}",
            kinds.join(", ")
        ))
    }

    fn add(&mut self, (kind, width, first, second): Layer) {
        // The latest values are the likeliest inputs, so that chains are long.
        let (x, own) = first.get(&self.values[self.values.len().saturating_sub(2)..]).clone();
        let alike: Vec<String> = self.values.iter().filter(|it| it.1 == own).map(|it| it.0.clone()).collect();
        let (y, ty, other) = (second.get(&alike), &matrix(ROWS, own)[..], WIDTHS[width]);
        let (x, whole) = (&x[..], (ty, WHOLE));
        let step = "%scaled = arith.muli %old, %three : i32\n%new = arith.addi %scaled, %term : i32";
        let mut width = own;
        let value = match kind {
            0 | 1 => self.generic(&[(x, ty, WHOLE), (y, ty, WHOLE)], whole, "pp", "%new = arith.subi %x0, %x1 : i32"),
            2 => {
                let body = "%i = linalg.index 0 : index\n%j = linalg.index 1 : index\n%k = arith.subi %i, %j : index
                    %n = arith.index_cast %k : index to i32\n%new = arith.xori %x0, %n : i32";
                self.generic(&[(x, ty, WHOLE)], whole, "pp", body)
            }
            3..=5 => {
                width = other;
                let maps = ["(i, k)", "(k, j)", "(i, j)"].map(|it| format!("affine_map<(i, j, k) -> {it}>"));
                let (weights, weights_type) = (format!("%w{own}x{other}"), matrix(own, other));
                let inputs = [(x, ty, &maps[0][..]), (&weights, &weights_type, &maps[1])];
                let body = format!("%term = arith.muli %x0, %x1 : i32\n{step}");
                self.generic(&inputs, (&matrix(ROWS, other), &maps[2]), "ppr", &body)
            }
            6 => {
                let column = format!("tensor<{ROWS}xi32>");
                let sum = self.generic(&[(x, ty, WHOLE)], (&column, ROW), "pr", &step.replace("%term", "%x0"));
                self.generic(&[(x, ty, WHOLE), (&sum, &column, ROW)], whole, "pp", "%new = arith.subi %x0, %x1 : i32")
            }
            7 => {
                let mirrored = format!("affine_map<(i, j) -> ({} - i, j)>", ROWS - 1);
                self.generic(&[(x, ty, &mirrored), (y, ty, WHOLE)], whole, "pp", "%new = arith.subi %x0, %x1 : i32")
            }
            8 => {
                let (split, half) = (format!("tensor<{ROWS}x2x{}xi32>", own / 2), own / 2);
                let apart = self.define(&format!(
                    "tensor.expand_shape {x} [[0], [1, 2]] output_shape [{ROWS}, 2, {half}] : {ty} into {split}"
                ));
                let map = "affine_map<(i, h, j) -> (i, h, j)>";
                let body = "%h = linalg.index 1 : index\n%n = arith.index_cast %h : index to i32\n%new = arith.addi %x0, %n : i32";
                let marked = self.generic(&[(&apart, &split, map)], (&split, map), "ppp", body);
                self.define(&format!("tensor.collapse_shape {marked} [[0], [1, 2]] : {split} into {ty}"))
            }
            9 => {
                let (part, inner) = (matrix(ROWS, own - 2), own - 2);
                let kept =
                    self.define(&format!("tensor.extract_slice {x}[0, 2] [{ROWS}, {inner}] [1, 1] : {ty} to {part}"));
                let frame = self.filled(ty);
                self.define(&format!(
                    "tensor.insert_slice {kept} into {frame}[0, 1] [{ROWS}, {inner}] [1, 1] : {part} into {ty}"
                ))
            }
            10 => {
                let element = self.define(&format!("tensor.extract {y}[%c1, %c1] : {ty}"));
                self.text += &format!("vector.print {element} : i32\n");
                self.define(&format!("tensor.insert {element} into {x}[%c0, %c1] : {ty}"))
            }
            _ => {
                // The tensor is what the buffer held before the store.
                let buffer = self.define(&format!("memref.alloc() : {}", ty.replace("tensor", "memref")));
                let buffer_type = ty.replace("tensor", "memref");
                self.text += &format!(
                    "bufferization.materialize_in_destination {y} in writable {buffer} : ({ty}, {buffer_type}) -> ()\n"
                );
                let seen = self.define(&format!("bufferization.to_tensor {buffer} restrict : {buffer_type} to {ty}"));
                let sum = self.generic(
                    &[(x, ty, WHOLE), (&seen, ty, WHOLE)],
                    whole,
                    "pp",
                    "%new = arith.addi %x0, %x1 : i32",
                );
                self.text += &format!("memref.store %three, {buffer}[%c0, %c0] : {buffer_type}\n");
                sum
            }
        };
        self.values.push((value, width));
    }
}

/// It returns its last two matrices, and a narrow product of the last, which may take the place of its first argument.
fn network(layers: &[Layer]) -> String {
    let mut network = Network { values: vec![("%input".into(), WIDTHS[0])], ..Network::default() };
    layers.iter().for_each(|&layer| network.add(layer));
    network.add((3, 0, layers[0].2, layers[0].3));
    let pairs =
        WIDTHS.iter().flat_map(|rows| WIDTHS.map(|width| format!("%w{rows}x{width}: {}", matrix(*rows, width))));
    let (ty, results) = (matrix(ROWS, WIDTHS[0]), network.values.iter().filter(|it| it.1 == WIDTHS[0]));
    let results: Vec<&str> = results.rev().take(2).map(|it| &it.0[..]).collect();
    format!(
        "func.func @entry(%input: {ty}, {}) -> ({ty}, {ty}) {{
           %c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index
           %one = arith.constant 1 : i32\n%three = arith.constant 3 : i32
           {}return {} : {ty}, {ty}\n}}",
        pairs.collect::<Vec<_>>().join(", "),
        network.text,
        results.join(", ")
    )
}

fn networks(kinds: usize) -> impl Strategy<Value = String> {
    prop::collection::vec((0..kinds, 0..WIDTHS.len(), any::<Index>(), any::<Index>()), 1..7)
        .prop_map(|layers| network(&layers))
}

/// `text` as the body of a loop of two trips, which carries its first result.
fn scanned(text: &str) -> String {
    let ty = matrix(ROWS, WIDTHS[0]);
    let (head, body) = text.split_once("{\n").unwrap();
    let head = head.replace("%input", "%start");
    let body = body.replace("return ", "scf.yield ");
    format!(
        "{head}{{\n%from = arith.constant 0 : index\n%step = arith.constant 1 : index\n%to = arith.constant 2 : index
         %r:2 = scf.for %trip = %from to %to step %step iter_args(%input = %start, %spare = %start) -> ({ty}, {ty}) {{\n{body}
         return %r#0, %r#1 : {ty}, {ty}\n}}"
    )
}

#[test]
fn restructured_networks_compute_the_same() {
    let sliced = Cell::new(0);
    for_all(
        (networks(KINDS), subsequence(PASSES, 2..=3), any::<[bool; 2]>()),
        60,
        |(text, passes, [donates, scans])| {
            let text = if scans { scanned(&text) } else { text };
            let (marks, options) = if donates { ("mark-donations{donate=0:0},", "donate=0:0") } else { ("", "") };
            let pipeline = format!("{marks}{},bufferization-pipeline{{{options}}}", passes.join(","));
            let output = tenbuf::run(&text, &pipeline).map_err(|error| error.to_string())?;
            sliced.set(sliced.get() + usize::from(output.matches("scf.for").count() > usize::from(scans)));
            check(&text, &Configuration::new(pipeline, true))
        },
    );
    assert!(sliced.get() >= 15, "only {} networks ran in slices", sliced.get());
}

/// `output` with one of its index constants changed, or one of its lines without a result dropped.
fn sabotaged(output: &str, place: Index) -> String {
    let is_target =
        |line: &&str| line.contains("arith.constant") || line.contains("linalg.fill") || line.contains("memref.copy");
    let targets: Vec<&str> = output.lines().filter(is_target).collect();
    let line = *place.get(&targets);
    let number =
        line.split_once("arith.constant ").and_then(|(_, rest)| rest.split_once(" : index")?.0.parse::<i64>().ok());
    let changed =
        number.map_or(String::new(), |it| line.replace(&format!(" {it} :"), &format!(" {} :", (it - 1).abs())));
    output.replacen(line, &changed, 1)
}

#[test]
fn the_prover_follows_them_and_is_not_fooled() {
    let (all, proved) = (Cell::new(0), Cell::new(0));
    for_all((networks(KINDS - 2), any::<[Index; 3]>()), 30, |(text, places)| {
        let output = tenbuf::run(&text, &format!("{},bufferization-pipeline", PASSES.join(","))).unwrap();
        let (before, mut options) = (tenbuf::parse("before", &text).unwrap(), ProveOptions::default());
        options.symbols_only = true;
        let is_proved = |after: &tenbuf::Ir| prove(&before, after, &options).verdict() == Verdict::Proved;
        all.set(all.get() + 1);
        proved.set(proved.get() + usize::from(is_proved(&tenbuf::parse("after", &output).unwrap())));
        for wrong in places.map(|place| sabotaged(&output, place)) {
            let Some(after) = tenbuf::parse("after", &wrong).ok().filter(is_proved) else { continue };
            if compare(&before, &after, &CompareOptions::default()).verdict() == interp::Verdict::Differ {
                return Err(format!("this is proved, and runs wrong:\n{wrong}"));
            }
        }
        Ok(())
    });
    assert!(3 * proved.get() >= 2 * all.get(), "only {} of {} are proved", proved.get(), all.get());
}

#[test]
fn a_budget_is_met_with_no_more_than_it_takes_or_refused() {
    let layer = |input: &str, output: &str, rows: usize, width: usize| {
        let [from, weights, to] = [matrix(256, rows), matrix(rows, width), matrix(256, width)];
        format!(
            "%e{output} = tensor.empty() : {to}\n%f{output} = linalg.fill ins(%zero : i32) outs(%e{output} : {to}) -> {to}
             %{output} = linalg.matmul ins(%{input}, %w{output} : {from}, {weights}) outs(%f{output} : {to}) -> {to}\n"
        )
    };
    let (ends, up, down) = (matrix(256, 16), matrix(16, 1024), matrix(1024, 16));
    let text = format!(
        "func.func @f(%x: {ends}, %wh: {up}, %wy: {down}) -> {ends} {{\n%zero = arith.constant 0 : i32\n{}{}return %y : {ends}\n}}",
        layer("x", "h", 16, 1024),
        layer("h", "y", 1024, 16)
    );
    let run = |bytes: u64| {
        tenbuf::run(&text, &format!("bufferization-pipeline{{memory-budget={bytes}}}")).map_err(|it| it.to_string())
    };
    assert_eq!(run(2 << 20), Ok(tenbuf::run(&text, "bufferization-pipeline").unwrap()));
    let halved = run(600 << 10).unwrap();
    assert!(halved.contains("to %c2 step"), "{halved}");
    let refusal = run(1000).unwrap_err();
    assert!(refusal.contains("the least that was reached") && refusal.contains("holds 16384 bytes"), "{refusal}");
}
