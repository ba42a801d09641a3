//! Programs that are large in one respect only. Each would show a step that is quadratic in it.

use crate::{T, TILE, begin, chain, end, scatter};

/// The deepest that a family nests.
const DEPTH: usize = 500;

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

/// Adds `%{name}0`, `%{name}1`, .. to `%t0`, one by one, and closes the function.
fn end_with_sum(out: &mut String, name: &str, count: usize) {
    for i in 0..count {
        put!(out, "%t{} = linalg.add ins(%t{i}, %{name}{i} : {T}, {T}) outs(%t{i} : {T}) -> {T}", i + 1);
    }
    end(out, count);
}

/// A new tensor `%{name}{i}`.
fn new_tensor(out: &mut String, name: &str, i: usize) {
    put!(out, "%e{name}{i} = tensor.empty() : {T}");
    put!(out, "%{name}{i} = linalg.mul ins(%t0, %t0 : {T}, {T}) outs(%e{name}{i} : {T}) -> {T}");
}

/// `count` new tensors `%{name}0`, `%{name}1`, ..
fn new_tensors(out: &mut String, name: &str, count: usize) {
    (0..count).for_each(|i| new_tensor(out, name, i));
}

/// One value that is read by everything.
pub fn uses(out: &mut String, ops: usize) {
    chain(out, ops, |out, i, j| put!(out, "%t{j} = linalg.add ins(%t{i}, %t0 : {T}, {T}) outs(%t{i} : {T}) -> {T}"));
}

/// One value that is the destination of everything, and whose results all stay alive.
pub fn stale_uses(out: &mut String, ops: usize) {
    begin(out);
    (0..ops / 2).for_each(|i| put!(out, "%u{i} = tensor.insert %one into %t0[%c{}] : {T}", scatter(i, 64)));
    end_with_sum(out, "u", ops / 2);
}

/// Disjoint slices that are all taken, then all updated, then all put back.
pub fn live_slices(out: &mut String, ops: usize) {
    let (count, whole) = (ops / 3, format!("tensor<{}xi32>", 8 * (ops / 3)));
    put!(out, "func.func @work(%t0: {whole}) -> {whole} {{");
    (0..count).for_each(|i| put!(out, "%s{i} = tensor.extract_slice %t0[{}] [8] [1] : {whole} to {TILE}", 8 * i));
    for i in 0..count {
        put!(out, "%u{i} = linalg.mul ins(%s{i}, %s{i} : {TILE}, {TILE}) outs(%s{i} : {TILE}) -> {TILE}");
    }
    for i in 0..count {
        put!(out, "%t{} = tensor.insert_slice %u{i} into %t{i}[{}] [8] [1] : {TILE} into {whole}", i + 1, 8 * i);
    }
    put!(out, "return %t{count} : {whole}\n}}");
}

/// A chain of slices of slices, each of which is read.
pub fn views(out: &mut String, ops: usize) {
    let (count, ty) = (ops / 3, |i: usize| format!("tensor<{}xi32>", ops / 3 + 1 - i));
    put!(out, "func.func @work(%t0: {}, %y0: i32) -> i32 {{\n%c0 = arith.constant 0 : index", ty(0));
    for (i, j) in (0..count).zip(1..) {
        put!(out, "%t{j} = tensor.extract_slice %t{i}[1] [{}] [1] : {} to {}", count - i, ty(i), ty(j));
        put!(out, "%x{j} = tensor.extract %t{j}[%c0] : {}\n%y{j} = arith.addi %y{i}, %x{j} : i32", ty(j));
    }
    put!(out, "return %y{count} : i32\n}}");
}

/// A chain of selects, the last of which may be any buffer.
pub fn selects(out: &mut String, ops: usize) {
    begin(out);
    new_tensors(out, "u", ops / 3);
    (0..ops / 3).for_each(|i| put!(out, "%t{} = arith.select %flag, %t{i}, %u{i} : {T}", i + 1));
    end(out, ops / 3);
}

/// A chain of diamonds made of blocks.
pub fn blocks(out: &mut String, ops: usize) {
    chain(out, ops / 4, |out, i, j| {
        put!(out, "cf.cond_br %flag, ^new{i}, ^join{i}(%t{i} : {T})\n^new{i}:\n%e{i} = tensor.empty() : {T}");
        put!(out, "%u{i} = linalg.mul ins(%t{i}, %t{i} : {T}, {T}) outs(%e{i} : {T}) -> {T}");
        put!(out, "cf.br ^join{i}(%u{i} : {T})\n^join{i}(%t{j}: {T}):");
    });
}

/// A chain of loops made of blocks.
pub fn block_loops(out: &mut String, ops: usize) {
    chain(out, ops / 5, |out, i, j| {
        put!(out, "cf.br ^head{i}(%c0, %t{i} : index, {T})\n^head{i}(%i{i}: index, %a{i}: {T}):");
        put!(out, "%t{j} = tensor.insert %one into %a{i}[%i{i}] : {T}\n%j{i} = arith.addi %i{i}, %c1 : index");
        put!(out, "%more{i} = arith.cmpi ult, %j{i}, %c3 : index");
        put!(out, "cf.cond_br %more{i}, ^head{i}(%j{i}, %t{j} : index, {T}), ^exit{i}\n^exit{i}:");
    });
}

/// Many buffers that live through many blocks.
pub fn live_across_blocks(out: &mut String, ops: usize) {
    begin(out);
    new_tensors(out, "u", ops / 5);
    for i in 0..ops / 5 {
        put!(out, "cf.cond_br %flag, ^side{i}, ^join{i}\n^side{i}:\ncf.br ^join{i}\n^join{i}:");
    }
    end_with_sum(out, "u", ops / 5);
}

fn wide_loop(out: &mut String, count: usize, shift: usize) {
    let (types, inits) = (list(count, |_| T.into()), list(count, |i| format!("%a{i} = %u{i}")));
    begin(out);
    new_tensors(out, "u", count);
    put!(
        out,
        "{} = scf.for %i = %c0 to %c4 step %c1 iter_args({inits}) -> ({types}) {{",
        list(count, |i| format!("%r{i}"))
    );
    (0..count).for_each(|i| put!(out, "%b{i} = tensor.insert %one into %a{i}[%i] : {T}"));
    put!(out, "scf.yield {} : {types}\n}}", list(count, |i| format!("%b{}", (i + shift) % count)));
    end_with_sum(out, "r", count);
}

/// One loop that carries many tensors.
pub fn carried(out: &mut String, ops: usize) {
    wide_loop(out, ops / 4, 0);
}

/// One loop that passes each of many tensors on to its neighbour.
pub fn rotated(out: &mut String, ops: usize) {
    wide_loop(out, ops / 4, 1);
}

/// Towers of nested regions, which grow higher up to [`DEPTH`] and then more numerous.
fn towers(out: &mut String, ops: usize, open: impl Fn(usize, &str) -> String, close: impl Fn(usize) -> String) {
    let depth = (ops / 4).clamp(1, DEPTH);
    chain(out, ops / depth / 4, |out, i, j| {
        put!(out, "%t{j} = {}", open(0, &format!("%t{i}")));
        for level in 1..=depth {
            put!(out, "%u{level} = tensor.insert %one into %a{}[%c{}] : {T}", level - 1, level % 64);
            put!(out, "%r{level} = {}", open(level, &format!("%u{level}")));
        }
        put!(out, "scf.yield %a{depth} : {T}");
        (1..=depth).rev().for_each(|level| put!(out, "{}\nscf.yield %r{level} : {T}", close(level)));
        put!(out, "{}", close(0).replace("%u0", &format!("%t{i}")));
    });
}

/// Loops in loops. Each runs once, which only the program knows.
pub fn nested_loops(out: &mut String, ops: usize) {
    let open = |level: usize, init: &str| {
        let bound = if level == 0 { "\n%n = arith.select %flag, %c1, %c0 : index" } else { "" };
        let end = if level == 0 { "%c2" } else { "%n" };
        format!("scf.for %i{level} = %c0 to {end} step %c1 iter_args(%a{level} = {init}) -> {T} {{{bound}")
    };
    towers(out, ops, open, |_| "}".into());
}

/// Conditionals in conditionals.
pub fn nested_branches(out: &mut String, ops: usize) {
    let open = |level: usize, from: &str| {
        format!("scf.if %flag -> {T} {{\n%a{level} = tensor.insert %one into {from}[%c1] : {T}")
    };
    towers(out, ops, open, |level| format!("}} else {{\nscf.yield %u{level} : {T}\n}}"));
}

/// Functions of which each calls the next. The last one calls the first if `is_cycle`.
fn calling_functions(out: &mut String, count: usize, is_cycle: bool) {
    for i in 0..count {
        put!(out, "func.func private @f{i}(%t0: {T}, %again: i1) -> {T} {{");
        put!(out, "%i = arith.constant {} : index\n%x = arith.constant {i} : i32", scatter(i, 64));
        put!(out, "%t1 = tensor.insert %x into %t0[%i] : {T}");
        if i + 1 < count {
            put!(out, "%t2 = call @f{}(%t1, %again) : ({T}, i1) -> {T}", i + 1);
        } else if is_cycle {
            put!(out, "%no = arith.constant false\n%t2 = scf.if %again -> {T} {{");
            put!(out, "%r = func.call @f0(%t1, %no) : ({T}, i1) -> {T}\nscf.yield %r : {T}");
            put!(out, "}} else {{\nscf.yield %t1 : {T}\n}}");
        }
        end(out, if i + 1 < count || is_cycle { 2 } else { 1 });
    }
    chain(out, 1, |out, _, _| put!(out, "%t1 = call @f0(%t0, %flag) : ({T}, i1) -> {T}"));
}

/// A deep chain of calls.
pub fn call_chain(out: &mut String, ops: usize) {
    calling_functions(out, ops / 6, false);
}

/// One large recursive cycle.
pub fn recursion(out: &mut String, ops: usize) {
    calling_functions(out, ops / 6, true);
}

/// A call to a function with many arguments and results.
pub fn arguments(out: &mut String, ops: usize) {
    let count = ops / 4;
    let (types, names) = (list(count, |_| T.into()), |stem: &str| list(count, |i| format!("%{stem}{i}")));
    put!(
        out,
        "func.func private @wide({}, %x: i32, %i: index) -> ({types}) {{",
        list(count, |i| format!("%a{i}: {T}"))
    );
    (0..count).for_each(|i| put!(out, "%b{i} = tensor.insert %x into %a{i}[%i] : {T}"));
    put!(out, "return {} : {types}\n}}", names("b"));
    begin(out);
    new_tensors(out, "u", count);
    put!(out, "{} = call @wide({}, %one, %c1) : ({types}, i32, index) -> ({types})", names("r"), names("u"));
    end_with_sum(out, "r", count);
}

/// A function with many returns.
pub fn exits(out: &mut String, ops: usize) {
    chain(out, ops / 3, |out, i, j| {
        put!(out, "%t{j} = tensor.insert %one into %t{i}[%c{}] : {T}", scatter(i, 64));
        put!(out, "cf.cond_br %flag, ^next{i}, ^exit{i}\n^exit{i}:\nreturn %t{j} : {T}\n^next{i}:");
    });
}

/// A switch of regions and a switch of blocks, each with many cases.
pub fn cases(out: &mut String, ops: usize) {
    let count = ops / 4;
    begin(out);
    put!(out, "%k = arith.index_castui %flag : i1 to index\n%t1 = scf.index_switch %k -> {T}");
    for i in 0..count {
        put!(out, "case {i} {{\n%u = tensor.insert %one into %t0[%c{}] : {T}\nscf.yield %u : {T}\n}}", i % 64);
    }
    put!(out, "default {{\nscf.yield %t0 : {T}\n}}\n%n = arith.extui %flag : i1 to i32");
    put!(
        out,
        "cf.switch %n : i32, [default: ^exit(%t1 : {T}), {}]",
        list(count, |i| format!("{i}: ^case{i}(%t1 : {T})"))
    );
    for i in 0..count {
        put!(out, "^case{i}(%a{i}: {T}):\n%b{i} = tensor.insert %one into %a{i}[%c{}] : {T}", i % 64);
        put!(out, "cf.br ^exit(%b{i} : {T})");
    }
    put!(out, "^exit(%t2: {T}):");
    end(out, 2);
}

/// Many buffers in one block that are allocated only on a condition, all alive at once.
pub fn conditional_buffers(out: &mut String, ops: usize) {
    begin(out);
    new_tensors(out, "other", 1);
    for i in 0..ops / 6 {
        put!(out, "%u{i} = scf.if %flag -> {T} {{\n%e = tensor.empty() : {T}");
        put!(out, "%u = linalg.mul ins(%t0, %other0 : {T}, {T}) outs(%e : {T}) -> {T}\nscf.yield %u : {T}");
        put!(out, "}} else {{\nscf.yield %other0 : {T}\n}}");
    }
    end_with_sum(out, "u", ops / 6);
}

/// One parallel loop after another.
pub fn parallel_loops(out: &mut String, ops: usize) {
    chain(out, ops / 5, |out, i, j| {
        put!(out, "%t{j} = scf.forall (%i) = (0) to (64) step (8) shared_outs(%a = %t{i}) -> {T} {{");
        put!(out, "%s = tensor.extract_slice %a[%i] [8] [1] : {T} to {TILE}");
        put!(out, "%u = linalg.mul ins(%s, %s : {TILE}, {TILE}) outs(%s : {TILE}) -> {TILE}");
        put!(out, "scf.forall.in_parallel {{");
        put!(out, "tensor.parallel_insert_slice %u into %a[%i] [8] [1] : {TILE} into {T}\n}}\n}}");
    });
}

/// One op with very many operands.
pub fn concatenation(out: &mut String, ops: usize) {
    let (count, whole) = (ops / 3, format!("tensor<{}xi32>", 64 * (ops / 3)));
    put!(out, "func.func @work(%t0: {T}) -> {whole} {{");
    new_tensors(out, "u", count);
    let (parts, types) = (list(count, |i| format!("%u{i}")), list(count, |_| T.into()));
    put!(out, "%r = tensor.concat dim(0) {parts} : ({types}) -> {whole}\nreturn %r : {whole}\n}}");
}

/// One call of a function without a body, which takes and gives very many tensors.
pub fn wide_call(out: &mut String, ops: usize) {
    let count = ops / 3;
    let types = list(count, |_| T.into());
    put!(out, "func.func private @all_reduce({types}) -> ({types})");
    begin(out);
    new_tensors(out, "u", count);
    let [results, operands] = ["r", "u"].map(|name| list(count, |i| format!("%{name}{i}")));
    put!(out, "{results} = call @all_reduce({operands}) : ({types}) -> ({types})");
    end_with_sum(out, "r", count);
}

/// Mutable globals that nothing stores to, all loaded before any is used.
pub fn global_weights(out: &mut String, ops: usize) {
    let count = ops / 3;
    (0..count).for_each(|i| put!(out, "ml_program.global private mutable @g{i}(dense<1> : {T}) : {T}"));
    begin(out);
    (0..count).for_each(|i| put!(out, "%w{i} = ml_program.global_load @g{i} : {T}"));
    end_with_sum(out, "w", count);
}

/// Tiles that are all taken from the first tensor, and put back one after the other.
pub fn unrolled_tiles(out: &mut String, ops: usize) {
    let (count, whole) = (ops / 3, format!("tensor<{}xi32>", 8 * (ops / 3)));
    put!(out, "func.func @work(%t0: {whole}) -> {whole} {{");
    for (i, j) in (0..count).zip(1..) {
        put!(out, "%s{i} = tensor.extract_slice %t0[{}] [8] [1] : {whole} to {TILE}", 8 * i);
        put!(out, "%u{i} = linalg.mul ins(%s{i}, %s{i} : {TILE}, {TILE}) outs(%s{i} : {TILE}) -> {TILE}");
        put!(out, "%t{j} = tensor.insert_slice %u{i} into %t{i}[{}] [8] [1] : {TILE} into {whole}", 8 * i);
    }
    put!(out, "return %t{count} : {whole}\n}}");
}

/// Layers that each keep their result, and may each end the function.
pub fn checked_layers(out: &mut String, ops: usize) {
    let count = ops / 4;
    begin(out);
    for i in 0..count {
        new_tensor(out, "u", i);
        put!(out, "cf.cond_br %flag, ^next{i}, ^fail\n^next{i}:");
    }
    put!(out, "cf.br ^sum\n^fail:\nreturn %t0 : {T}\n^sum:");
    end_with_sum(out, "u", count);
}

/// Such layers inside a loop of blocks.
pub fn layers_in_block_loop(out: &mut String, ops: usize) {
    let count = ops / 5;
    begin(out);
    put!(out, "%no = arith.constant false\ncf.br ^head(%flag : i1)\n^head(%again: i1):");
    for i in 0..count {
        new_tensor(out, "u", i);
        put!(out, "cf.cond_br %again, ^log{i}, ^next{i}\n^log{i}:\nvector.print %one : i32\ncf.br ^next{i}\n^next{i}:");
    }
    put!(out, "cf.cond_br %again, ^head(%no : i1), ^sum\n^sum:");
    end_with_sum(out, "u", count);
}

/// Temporaries that live for very different times, and so are hard to pack.
pub fn far_reads(out: &mut String, ops: usize) {
    chain(out, ops / 2, |out, i, j| {
        put!(out, "%e{i} = tensor.empty() : {T}");
        put!(out, "%t{j} = linalg.add ins(%t{i}, %t{} : {T}, {T}) outs(%e{i} : {T}) -> {T}", scatter(i, j));
    });
}
