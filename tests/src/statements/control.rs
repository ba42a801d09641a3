//! Regions, blocks and calls. What each hands on is picked freely, so loops swap, drop and replace their values.

use super::tensors::insert;
use crate::scope::{Callee, declared, list, typed, types};
use crate::{Scope, Tensor};

/// Writes an op that starts with `head` and has results like some tensors, and whose regions `rest` writes.
fn with_results(s: &mut Scope, models: &[Tensor], head: String, rest: impl FnOnce(&mut Scope)) {
    let results = s.all_named(models);
    s.line(format_args!("{} = {head}", list(&results)));
    rest(s);
    s.line("}");
    s.offer(&results);
}

fn arm(s: &mut Scope, models: &[Tensor]) {
    s.region(&[], false, |s| s.finish("scf.yield", models));
}

fn bindings(arguments: &[Tensor], inits: &[Tensor]) -> String {
    list(arguments.iter().zip(inits).map(|(argument, init)| format!("{argument} = {init}")))
}

pub(super) fn choice(s: &mut Scope) {
    let (models, flag) = (s.some_tensors(), s.flag());
    with_results(s, &models, format!("scf.if {flag} -> ({}) {{", types(&models)), |s| {
        arm(s, &models);
        s.line("} else {");
        arm(s, &models);
    });
}

pub(super) fn switch(s: &mut Scope) {
    let (models, index) = (s.some_tensors(), s.dynamic_index(3));
    with_results(s, &models, format!("scf.index_switch {index} -> {}", types(&models)), |s| {
        for label in ["case 0 {", "}\ncase 1 {", "}\ndefault {"] {
            s.line(label);
            arm(s, &models);
        }
    });
}

pub(super) fn execute_region(s: &mut Scope) {
    let models = s.some_tensors();
    with_results(s, &models, format!("scf.execute_region -> ({}) {{", types(&models)), |s| {
        s.nested(|s| {
            (s.frame.may_branch, s.frame.results) = (true, None);
            s.statements();
            s.finish("scf.yield", &models);
        });
    });
}

pub(super) fn dynamic_loop(s: &mut Scope) {
    let trips = s.dynamic_index(4);
    for_loop(s, trips);
}

pub(super) fn counted_loop(s: &mut Scope) {
    let trips = [2, 3, 1, 0][s.choose(4)];
    let trips = s.constant(trips);
    for_loop(s, trips);
}

fn for_loop(s: &mut Scope, trips: String) {
    let (inits, zero, one, counter) = (s.some_tensors(), s.constant(0), s.constant(1), s.name('%'));
    let carried = s.all_named(&inits);
    let head = format!("scf.for {counter} = {zero} to {trips} step {one} iter_args({})", bindings(&carried, &inits));
    with_results(s, &inits, format!("{head} -> ({}) {{", types(&inits)), |s| {
        s.frame.indices.push(counter);
        s.region(&carried, false, |s| s.finish("scf.yield", &inits));
        s.frame.indices.pop();
    });
}

pub(super) fn while_loop(s: &mut Scope) {
    let (inits, zero, one, trips) = (s.some_tensors(), s.constant(0), s.constant(1), s.index(4));
    let models = if s.one_in(4) { s.some_tensors() } else { inits.clone() };
    let [before, after, results] = [&inits, &models, &models].map(|models| s.all_named(models));
    let [counter, passed, last] = [(); 3].map(|()| s.name('%'));
    let signature = format!("({}, index) -> ({}, index)", types(&inits), types(&models));
    s.line(format!(
        "{}, {last} = scf.while ({}, {counter} = {zero}) : {signature} {{",
        list(&results),
        bindings(&before, &inits)
    ));
    s.region(&before, false, |s| {
        let (more, operands) = (s.value(format!("arith.cmpi ult, {counter}, {trips} : index")), s.all_like(&models));
        s.line(format_args!("scf.condition({more}) {}, {counter} : {}, index", list(&operands), types(&models)));
    });
    s.line(format_args!("}} do {{\n^bb0({}, {passed}: index):", declared(&after)));
    s.frame.indices.push(passed.clone());
    s.region(&after, false, |s| {
        let (next, operands) = (s.value(format!("arith.addi {passed}, {one} : index")), s.all_like(&inits));
        s.line(format_args!("scf.yield {}, {next} : {}, index", list(&operands), types(&inits)));
    });
    s.frame.indices.pop();
    s.line("}");
    s.offer(&results);
}

/// Each thread sees only its own tile of a shared output, but all of every outer tensor.
pub(super) fn forall(s: &mut Scope) {
    let inits: Vec<_> = (0..=s.choose(2)).map(|_| s.tensor_where(|it| it.sizes() != [2], &[4])).collect();
    let (shared, thread, threads) = (s.all_named(&inits), s.name('%'), if s.one_in(6) { 1 } else { 2 });
    let head = format!(
        "scf.forall ({thread}) in ({threads}) shared_outs({}) -> ({}) {{",
        bindings(&shared, &inits),
        types(&inits)
    );
    with_results(s, &inits, head, |s| {
        s.nested(|s| {
            let mut tiles = Vec::new();
            for whole in &shared {
                let (size, window) = match *whole.sizes() {
                    [_, size] => (size, format!("[{thread}, 0] [1, {size}] [1, 1]")),
                    _ => {
                        let size = whole.sizes()[0] / 2;
                        let start = s.value(format!("affine.apply affine_map<(t) -> (t * {size})>({thread})"));
                        (size, format!("[{start}] [{size}] [1]"))
                    }
                };
                let tile = Tensor::shaped(&[size], false);
                if !s.one_in(5) {
                    s.define(&tile, format!("tensor.extract_slice {whole}{window} : {} to {}", whole.ty(), tile.ty()));
                }
                tiles.push((tile, format!("{whole}{window}"), whole.ty()));
            }
            s.frame.indices.push(thread);
            s.region(&[], true, |s| {
                let put = |(tile, place, ty): &(Tensor, String, String)| {
                    format!("tensor.parallel_insert_slice {} into {place} : {} into {ty}\n", s.like(tile), tile.ty())
                };
                let insertions: String = tiles.iter().map(put).collect();
                s.line(format_args!("scf.forall.in_parallel {{\n{insertions}}}"));
            });
        });
    });
}

/// Two ways to one block. Either may be a bare edge.
pub(super) fn diamond(s: &mut Scope) {
    if !s.frame.may_branch {
        return choice(s);
    }
    let (models, flag, join) = (s.some_tensors(), s.flag(), s.name('^'));
    let mut arms = Vec::new();
    let [first, second] = [(); 2].map(|()| {
        if s.one_in(3) {
            return format!("{join}({})", typed(&s.all_like(&models)));
        }
        let (label, passed) = (s.name('^'), s.some_tensors());
        arms.push((label.clone(), s.all_named(&passed)));
        format!("{label}({})", typed(&passed))
    });
    s.line(format_args!("cf.cond_br {flag}, {first}, {second}"));
    for (label, arguments) in arms {
        s.nested(|s| {
            start_block(s, &label, &arguments, "");
            s.statements();
            let passed = s.all_like(&models);
            s.line(format_args!("cf.br {join}({})", typed(&passed)));
        });
    }
    let joined = s.all_named(&models);
    start_block(s, &join, &joined, "");
}

fn start_block(s: &mut Scope, label: &str, arguments: &[Tensor], more: &str) {
    s.line(format_args!("{label}({}{more}):", declared(arguments)));
    s.offer(arguments);
}

pub(super) fn branch_loop(s: &mut Scope) {
    if !s.frame.may_branch {
        return dynamic_loop(s);
    }
    let (inits, zero, one, trips) = (s.some_tensors(), s.constant(0), s.constant(1), s.index(4));
    let ([head, body, exit], counter, carried) = ([(); 3].map(|()| s.name('^')), s.name('%'), s.all_named(&inits));
    s.line(format_args!("cf.br {head}({}, {zero} : {}, index)", list(&inits), types(&inits)));
    start_block(s, &head, &carried, &format!(", {counter}: index"));
    s.frame.indices.push(counter.clone());
    if s.one_in(3) {
        s.statements();
    }
    let more = s.value(format!("arith.cmpi ult, {counter}, {trips} : index"));
    s.line(format_args!("cf.cond_br {more}, {body}, {exit}\n{body}:"));
    s.nested(|s| {
        s.statements();
        let (next, passed) = (s.value(format!("arith.addi {counter}, {one} : index")), s.all_like(&inits));
        s.line(format_args!("cf.br {head}({}, {next} : {}, index)", list(&passed), types(&inits)));
    });
    s.line(format_args!("{exit}:"));
}

pub(super) fn early_return(s: &mut Scope) {
    let flag = s.flag();
    if s.frame.results.is_some() { return_if(s, &flag) } else { insert(s) }
}

fn return_if(s: &mut Scope, flag: &str) {
    let ([leave, stay], results) = ([(); 2].map(|()| s.name('^')), s.frame.results.clone().unwrap_or_default());
    s.line(format_args!("cf.cond_br {flag}, {leave}, {stay}\n{leave}:"));
    s.nested(|s| {
        s.statements();
        s.finish("return", &results);
    });
    s.line(format_args!("{stay}:"));
}

fn new_callee(s: &mut Scope) -> Callee {
    let inputs = s.some_tensors();
    let outputs =
        (0..=s.choose(2)).map(|_| s.pick(&inputs).filter(|_| !s.one_in(4)).unwrap_or_else(|| s.any_shape())).collect();
    Callee { name: s.name('@'), inputs, outputs }
}

pub(super) fn call(s: &mut Scope) {
    let known = s.callees.clone();
    let callee = s.pick(&known).filter(|_| s.one_in(2)).unwrap_or_else(|| {
        let callee = new_callee(s);
        s.function(&callee, false, Scope::statements);
        s.callees.push(callee.clone());
        callee
    });
    let fuel = s.index(3);
    s.call(&callee, fuel);
}

pub(super) fn recursion(s: &mut Scope) {
    let callee = new_callee(s);
    s.function(&callee, false, |s| {
        let (fuel, zero, one) = (s.fuel(), s.constant(0), s.constant(1));
        let is_spent = s.value(format!("arith.cmpi eq, {fuel}, {zero} : index"));
        let descend = |s: &mut Scope| {
            let less = s.value(format!("arith.subi {fuel}, {one} : index"));
            s.call(&callee, less);
            s.statements();
        };
        if s.one_in(2) {
            return_if(s, &is_spent);
            s.statements();
            return descend(s);
        }
        with_results(s, &callee.outputs, format!("scf.if {is_spent} -> ({}) {{", types(&callee.outputs)), |s| {
            arm(s, &callee.outputs);
            s.line("} else {");
            s.region(&[], false, |s| {
                descend(s);
                s.finish("scf.yield", &callee.outputs);
            });
        });
    });
    let fuel = s.index(3);
    s.call(&callee, fuel);
    s.callees.push(callee);
}

/// Several insertions into one shared output, whose sources may be tiles of it that another insertion replaces.
pub(super) fn forall_insertions(s: &mut Scope) {
    let init = s.like(&Tensor::shaped(&[8], false));
    let (shared, thread, tile) = (s.named(&init), s.name('%'), Tensor::shaped(&[2], false));
    let (ty, tile_type) = (init.ty(), tile.ty());
    let head = format!("scf.forall ({thread}) in (2) shared_outs({shared} = {init}) -> ({ty}) {{");
    with_results(s, &[init], head, |s| {
        s.nested(|s| {
            let starts = if s.one_in(2) { ["t * 4", "t * 4 + 2"] } else { ["t * 2", "6 - t * 2"] };
            let windows = starts.map(|start| {
                let start = s.value(format!("affine.apply affine_map<(t) -> ({start})>({thread})"));
                format!("{shared}[{start}] [2] [1]")
            });
            for window in &windows {
                s.define(&tile, format!("tensor.extract_slice {window} : {ty} to {tile_type}"));
            }
            s.region(&[], true, |s| {
                let insertions = windows.each_ref().map(|window| {
                    format!("tensor.parallel_insert_slice {} into {window} : {tile_type} into {ty}", s.like(&tile))
                });
                s.line(format_args!("scf.forall.in_parallel {{\n{}\n}}", insertions.join("\n")));
            });
        });
    });
}

/// A loop of one run, which may insert each of its shared outputs into the other.
pub(super) fn forall_of_one(s: &mut Scope) {
    let model = Tensor::shaped(&[2], false);
    let inits = [(); 2].map(|()| if s.one_in(2) { s.like(&model) } else { s.fresh(model.sizes()) });
    let (shared, thread, ty) = (s.all_named(&inits), s.name('%'), model.ty());
    let head = format!("scf.forall ({thread}) in (1) shared_outs({}) -> ({ty}, {ty}) {{", bindings(&shared, &inits));
    with_results(s, &inits, head, |s| {
        s.region(&shared, true, |s| {
            let insert = |dest| {
                format!("tensor.parallel_insert_slice {} into {dest}[0] [2] [1] : {ty} into {ty}\n", s.like(&model))
            };
            let insertions: String = shared.iter().map(insert).collect();
            s.line(format_args!("scf.forall.in_parallel {{\n{insertions}}}"));
        });
    });
}

pub(super) fn affine_loop(s: &mut Scope) {
    let (inits, counter, trips) = (s.some_tensors(), s.name('%'), s.choose(4));
    let carried = s.all_named(&inits);
    let head = format!("affine.for {counter} = 0 to {trips} iter_args({})", bindings(&carried, &inits));
    with_results(s, &inits, format!("{head} -> ({}) {{", types(&inits)), |s| {
        s.frame.indices.push(counter);
        s.region(&carried, false, |s| s.finish("affine.yield", &inits));
        s.frame.indices.pop();
    });
}

pub(super) fn affine_choice(s: &mut Scope) {
    let (models, symbol) = (s.some_tensors(), s.fuel());
    let head = format!("affine.if affine_set<()[n] : (n mod 2 == 0)>()[{symbol}] -> ({}) {{", types(&models));
    with_results(s, &models, head, |s| {
        s.region(&[], false, |s| s.finish("affine.yield", &models));
        s.line("} else {");
        s.region(&[], false, |s| s.finish("affine.yield", &models));
    });
}

pub(super) fn assuming(s: &mut Scope) {
    let (models, witness) = (s.some_tensors(), s.value("shape.const_witness true"));
    with_results(s, &models, format!("shape.assuming {witness} -> ({}) {{", types(&models)), |s| {
        s.region(&[], false, |s| s.finish("shape.assuming_yield", &models));
    });
}

/// A `cf.switch` whose three edges lead to one block.
pub(super) fn branch_switch(s: &mut Scope) {
    if !s.frame.may_branch {
        return switch(s);
    }
    let (models, index, join) = (s.some_tensors(), s.dynamic_index(3), s.name('^'));
    let key = s.value(format!("arith.index_cast {index} : index to i32"));
    let edges = ["default", "0", "1"].map(|case| format!("{case}: {join}({})", typed(&s.all_like(&models))));
    s.line(format_args!("cf.switch {key} : i32, [{}]", list(edges)));
    let joined = s.all_named(&models);
    start_block(s, &join, &joined, "");
}
