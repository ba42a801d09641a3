//! The rewrites that keep state in place, on programs that just meet or just miss their preconditions.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use tenbuf_tests::{Configuration, check, for_all};

const BUFFER: &str = "memref<4xi32>";
/// The caller may pass one buffer, or a global, as both arguments.
const OUTSIDE: &[&str] = &["%a", "%b", "%g", "%h"];
const ANY: &[&str] = &["%a", "%b", "%g", "%h", "%t", "%t", "%t", "%t"];

fn copies(text: &str) -> usize {
    text.matches("memref.copy").count()
}

/// An op on buffers. It copies only to or from `%t`, since the two ends of a copy must not overlap.
fn buffer_statement() -> impl Strategy<Value = String> {
    (0..10, select(ANY), select(ANY), select(OUTSIDE)).prop_map(|(kind, from, to, outside)| {
        let copy = |from, to| format!("memref.copy {from}, {to} : {BUFFER} to {BUFFER}");
        let store = format!("memref.store %x, {to}[%c1] : {BUFFER}");
        match kind {
            0 => copy(outside, "%t"),
            1 => copy("%t", outside),
            2 | 3 => store,
            4 => format!("scf.if %flag {{\n{store}\n}}"),
            5 => format!("scf.if %flag {{\n{}\n}}", copy(outside, "%t")),
            6 => format!("linalg.add ins({from}, {to} : {BUFFER}, {BUFFER}) outs({to} : {BUFFER})"),
            7 => format!("linalg.fill ins(%x : i32) outs({to} : {BUFFER})"),
            8 => format!("func.call @show({from}) : ({BUFFER}) -> ()"),
            _ => format!("linalg.dot ins({from}, {to} : {BUFFER}, {BUFFER}) outs(%sum : memref<i32>)"),
        }
    })
}

fn staging_programs() -> impl Strategy<Value = String> {
    let ends = (select(OUTSIDE), prop::option::of(select(OUTSIDE)), select(OUTSIDE), select(OUTSIDE));
    (ends, prop::collection::vec(buffer_statement(), 1..4)).prop_map(|((source, target, first, second), statements)| {
        let globals = format!("%g = memref.get_global @g : {BUFFER}\n%h = memref.get_global @h : {BUFFER}");
        let last = target.map_or(String::new(), |target| format!("memref.copy %t, {target} : {BUFFER} to {BUFFER}"));
        let signature = format!("(%a: {BUFFER}, %b: {BUFFER}, %sum: memref<i32>, %x: i32, %flag: i1)");
        format!(
            "memref.global \"private\" @g : {BUFFER} = dense<[1, 2, 3, 4]>
             memref.global \"private\" @h : {BUFFER} = dense<[5, 6, 7, 8]>
             func.func private @show(%m: {BUFFER}) {{
               %c0 = arith.constant 0 : index
               %v = vector.load %m[%c0] : {BUFFER}, vector<4xi32>
               vector.print %v : vector<4xi32>
               return
             }}
             func.func private @work{signature} {{
               %c1 = arith.constant 1 : index\n{globals}
               %t = memref.alloc() : {BUFFER}
               memref.copy {source}, %t : {BUFFER} to {BUFFER}\n{}\n{last}
               return
             }}
             func.func @entry{signature} {{\n{globals}
               call @work({first}, {second}, %sum, %x, %flag) : ({BUFFER}, {BUFFER}, memref<i32>, i32, i1) -> ()
               call @show(%g) : ({BUFFER}) -> ()
               call @show(%h) : ({BUFFER}) -> ()
               return
             }}",
            statements.join("\n")
        )
    })
}

#[test]
fn ops_see_the_same_without_staging_buffers() {
    let changed = Cell::new(0);
    for_all(staging_programs(), 400, |text| {
        let output = tenbuf::run(&text, "remove-staging-buffers").map_err(|error| error.to_string())?;
        changed.set(changed.get() + usize::from(copies(&output) < copies(&text)));
        check(&text, &Configuration::new("remove-staging-buffers", false))
    });
    assert!(changed.get() >= 60, "only {} programs lost a copy", changed.get());
}

/// Each trip computes some rows from others, at these distances from its counter, and may keep a slice for the next trip.
fn row_program(read: i64, write: i64, height: i64, scale: i64, is_carried: bool) -> String {
    let (whole, part) = ("tensor<16x2xi32>", format!("tensor<{height}x2xi32>"));
    let input = if is_carried { "%earlier" } else { "%rows" };
    format!(
        "func.func @entry(%t: {whole}, %first: {part}) -> {whole} {{
           %c1 = arith.constant 1 : index\n%c2 = arith.constant 2 : index\n%c6 = arith.constant 6 : index
           %scale = arith.constant {scale} : index
           %read = arith.constant {read} : index\n%write = arith.constant {write} : index
           %r:2 = scf.for %i = %c2 to %c6 step %c1 iter_args(%old = %t, %earlier = %first) -> ({whole}, {part}) {{
             %base = arith.muli %i, %scale : index
             %from = arith.subi %base, %read : index\n%to = arith.addi %write, %base : index
             %rows = tensor.extract_slice %old[%from, 0] [{height}, 2] [1, 1] : {whole} to {part}
             %empty = tensor.empty() : {part}
             %sum = linalg.add ins({input}, %rows : {part}, {part}) outs(%empty : {part}) -> {part}
             %new = tensor.insert_slice %sum into %old[%to, 0] [{height}, 2] [1, 1] : {part} into {whole}
             scf.yield %new, %rows : {whole}, {part}
           }}
           return %r#0 : {whole}
         }}"
    )
}

#[test]
fn rows_are_computed_in_place_only_where_they_lie_apart() {
    for_all((-2..3i64, -2..3i64, 1..4i64, 1..3i64, any::<bool>()), 120, |(read, write, height, scale, is_carried)| {
        let text = row_program(read, write, height, scale, is_carried);
        let output =
            tenbuf::run(&text, "bufferization-pipeline{donate-arguments}").map_err(|error| error.to_string())?;
        if !is_carried && (read + write).abs() >= height && copies(&output) > 0 {
            return Err(format!("this copies:\n{output}"));
        }
        check(&text, &Configuration::new("bufferization-pipeline", true))
    });
}

#[test]
fn an_update_runs_only_where_it_is_kept() {
    const T: &str = "tensor<4xi32>";
    let updates = [
        format!("%new = tensor.insert %x into %old[%c1] : {T}"),
        format!("%new = linalg.add ins(%old, %other : {T}, {T}) outs(%old : {T}) -> {T}"),
        format!("%new = linalg.add ins(%old, %seen : {T}, {T}) outs(%old : {T}) -> {T}"),
    ];
    let betweens = [
        String::new(),
        format!("memref.store %x, %m[%c1] : {BUFFER}"),
        format!("%y = tensor.extract %new[%c1] : {T}\nvector.print %y : i32"),
        format!(
            "%z = tensor.insert %x into %other[%c1] : {T}\n%y = tensor.extract %z[%c0] : {T}\nvector.print %y : i32"
        ),
    ];
    let choices = [
        format!("%next = arith.select %flag, %new, %old : {T}"),
        format!("%next = arith.select %flag, %old, %new : {T}"),
        format!("%next = scf.if %flag -> {T} {{\nscf.yield %new : {T}\n}} else {{\nscf.yield %old : {T}\n}}"),
    ];
    for (update, choice) in updates.iter().flat_map(|update| choices.iter().map(move |choice| (update, choice))) {
        for between in &betweens {
            let text = format!(
                "func.func @entry(%old: {T}, %other: {T}, %m: {BUFFER}, %x: i32, %flag: i1) -> i32 {{
                   %c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index
                   %seen = bufferization.to_tensor %m restrict : {BUFFER} to {T}\n{update}\n{between}\n{choice}
                   %result = tensor.extract %next[%c1] : {T}
                   return %result : i32
                 }}"
            );
            check(&text, &Configuration::new("bufferization-pipeline", true))
                .unwrap_or_else(|report| panic!("{text}\n{report}"));
            let output = tenbuf::run(&text, "bufferization-pipeline").unwrap();
            let is_free_to_move = between.is_empty() && !update.contains("%seen");
            assert!(!is_free_to_move || !output.contains("memref.alloc"), "{output}");
        }
    }
}

#[test]
fn nothing_is_computed_in_a_target_whose_elements_overlap() {
    let changed = Cell::new(0);
    for_all((0..4i64, 0..4i64, 0..2, 0..2), 80, |(outer, inner, row, column)| {
        let (own, target) = ("memref<2x2xi32>", format!("memref<2x2xi32, strided<[{outer}, {inner}]>>"));
        let text = format!(
            "func.func @entry(%m: memref<8xi32>, %x: i32, %y: i32) -> i32 {{
               %c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index
               %view = memref.reinterpret_cast %m to offset: [0], sizes: [2, 2], strides: [{outer}, {inner}] : memref<8xi32> to {target}
               %t = memref.alloc() : {own}
               linalg.fill ins(%x : i32) outs(%t : {own})
               memref.store %y, %t[%c0, %c1] : {own}
               %seen = memref.load %t[%c{row}, %c{column}] : {own}
               memref.copy %t, %view : {own} to {target}
               return %seen : i32
             }}"
        );
        let output = tenbuf::run(&text, "remove-staging-buffers").map_err(|error| error.to_string())?;
        changed.set(changed.get() + usize::from(copies(&output) == 0));
        check(&text, &Configuration::new("remove-staging-buffers", false))
    });
    assert!(changed.get() >= 5, "only {} programs lost their copy", changed.get());
}
