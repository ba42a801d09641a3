//! The shapes that compilers produce every day.

use crate::{T, TILE, chain, scatter};

/// An unrolled loop of element updates, which now and then reads a stale value.
pub fn updates(out: &mut String, ops: usize) {
    chain(out, ops / 3, |out, i, j| {
        put!(out, "%x{i} = tensor.extract %t{}[%c{}] : {T}", i - usize::from(i % 97 == 96), scatter(i, 64));
        put!(out, "%y{i} = arith.addi %x{i}, %one : i32");
        put!(out, "%t{j} = tensor.insert %y{i} into %t{i}[%c{}] : {T}", scatter(j, 61));
    });
}

/// An unrolled tiled loop.
pub fn tiles(out: &mut String, ops: usize) {
    chain(out, ops / 3, |out, i, j| {
        let at = scatter(i, 56);
        put!(out, "%s{i} = tensor.extract_slice %t{i}[{at}] [8] [1] : {T} to {TILE}");
        put!(out, "%u{i} = linalg.mul ins(%s{i}, %s{i} : {TILE}, {TILE}) outs(%s{i} : {TILE}) -> {TILE}");
        put!(out, "%t{j} = tensor.insert_slice %u{i} into %t{i}[{at}] [8] [1] : {TILE} into {T}");
    });
}

/// An unrolled vectorized loop.
pub fn vectors(out: &mut String, ops: usize) {
    chain(out, ops / 3, |out, i, j| {
        let (from, to) = (scatter(i, 56), scatter(j, 53));
        put!(out, "%v{i} = vector.transfer_read %t{i}[%c{from}], %one {{in_bounds = [true]}} : {T}, vector<8xi32>");
        put!(out, "%w{i} = arith.muli %v{i}, %v{i} : vector<8xi32>");
        put!(out, "%t{j} = vector.transfer_write %w{i}, %t{i}[%c{to}] {{in_bounds = [true]}} : vector<8xi32>, {T}");
    });
}

/// A network with skip connections, whose layers share a few destinations.
pub fn layers(out: &mut String, ops: usize) {
    chain(out, ops, |out, i, j| {
        if i % 1000 == 0 {
            put!(out, "%e{} = tensor.empty() : {T}", i / 1000);
        }
        let skip = i.saturating_sub(1 + scatter(i, 3));
        put!(out, "%t{j} = linalg.add ins(%t{i}, %t{skip} : {T}, {T}) outs(%e{} : {T}) -> {T}", i / 1000);
    });
}

/// One tiled loop after another.
pub fn loops(out: &mut String, ops: usize) {
    chain(out, ops / 5, |out, i, j| {
        put!(out, "%t{j} = scf.for %i = %c0 to %c{} step %c8 iter_args(%a = %t{i}) -> {T} {{", 16 + 8 * scatter(i, 7));
        put!(out, "%s = tensor.extract_slice %a[%i] [8] [1] : {T} to {TILE}");
        put!(out, "%u = linalg.mul ins(%s, %s : {TILE}, {TILE}) outs(%s : {TILE}) -> {TILE}");
        put!(out, "%b = tensor.insert_slice %u into %a[%i] [8] [1] : {TILE} into {T}");
        put!(out, "scf.yield %b : {T}\n}}");
    });
}

/// Conditional updates, some of which make a new tensor.
pub fn branches(out: &mut String, ops: usize) {
    chain(out, ops / 4, |out, i, j| {
        put!(out, "%t{j} = scf.if %flag -> {T} {{");
        if scatter(i, 8) == 0 {
            put!(out, "%e = tensor.empty() : {T}");
            put!(out, "%u = linalg.mul ins(%t{i}, %t{i} : {T}, {T}) outs(%e : {T}) -> {T}");
        } else {
            put!(out, "%u = tensor.insert %one into %t{i}[%c{}] : {T}", scatter(i, 64));
        }
        put!(out, "scf.yield %u : {T}\n}} else {{\nscf.yield %t{i} : {T}\n}}");
    });
}

/// Many small functions, each with its own constant.
pub fn functions(out: &mut String, ops: usize) {
    for i in 0..ops / 5 {
        put!(out, "func.func private @f{i}(%t0: {T}) -> {T} {{\n%w = arith.constant dense<{i}> : {T}");
        put!(out, "%t1 = linalg.add ins(%t0, %w : {T}, {T}) outs(%t0 : {T}) -> {T}");
        crate::end(out, 1);
    }
    chain(out, ops / 5, |out, i, j| put!(out, "%t{j} = call @f{i}(%t{i}) : ({T}) -> {T}"));
}
