//! Lowers `bufferization.dealloc` to `memref.dealloc` and comparisons of addresses.
//!
//! An op with one buffer is written out. One with more puts its addresses in lists and calls a helper function, of
//! which each symbol table gets one, so the code is linear in the op.
//!
//! **Upstream:** its helper skips a buffer that is listed earlier even under a false condition, and then leaks it.

use hashbrown::HashMap;
use tenbuf_dialect_arith::{self as arith, Predicate};
use tenbuf_dialect_bufferization::Dealloc;
use tenbuf_dialect_func as func;
use tenbuf_dialect_memref as memref;
use tenbuf_dialect_scf as scf;
use tenbuf_ir::{Builder, DYNAMIC, Ident, InsertPoint, Ir, Op, Result, Symbols, Type, Value, ensure};

use super::flag::{Flag, address, free_if};
use super::shifts::Shifts;

/// Lowers every dealloc under `roots`.
pub(crate) fn lower(ir: &mut Ir, roots: &[Op]) -> Result<()> {
    let (mut symbols, mut helpers) = (None, HashMap::new());
    for &root in roots {
        for op in root.walk(ir).filter_map(|op| op.cast::<Dealloc>(ir)).collect::<Vec<_>>() {
            let (memrefs, retained) = (op.memrefs(ir).to_vec(), op.retained(ir).to_vec());
            let conditions = op.conditions(ir).to_vec();
            let b = &mut Builder::before(ir, op.0);
            let flags = match memrefs[..] {
                [] => retained.iter().map(|_| arith::boolean(b, false)).collect(),
                [buffer] => lower_one(b, buffer, conditions[0], &retained),
                _ => {
                    let table = Symbols::table_of(b, op.0);
                    let reason = "library function required for generic lowering, but cannot be automatically \
                                  inserted when operating on functions";
                    ensure!(b, op.0, root.contains(b, table), help: "run this pass on the module, not inside `func.func(..)`", "{reason}");
                    let symbols = symbols.get_or_insert_with(|| Symbols::new(b));
                    let helper = *helpers.entry(table).or_insert_with(|| define_helper(b, symbols, table));
                    lower_many(b, helper, &memrefs, &conditions, &retained)
                }
            };
            b.replace(op.0, &flags);
        }
    }
    Ok(())
}

fn lower_one(b: &mut Builder, buffer: Value, condition: Value, retained: &[Value]) -> Vec<Value> {
    let owned = Flag::of(b, condition);
    let differs_from = |&kept: &Value| Flag::compare(b, &Shifts::default(), Predicate::Ne, buffer, kept);
    let differs: Vec<Flag> = retained.iter().map(differs_from).collect();
    let is_dead = differs.iter().fold(Flag::True, |all, &differs| all.and(b, differs)).and(b, owned);
    free_if(b, is_dead, buffer);
    differs.into_iter().map(|differs| differs.not(b).and(b, owned).value(b)).collect()
}

fn list_type(length: i64, element: Type) -> Type {
    Type::memref(&[length], element, None, None)
}

fn lower_many(
    b: &mut Builder,
    helper: Ident,
    memrefs: &[Value],
    conditions: &[Value],
    retained: &[Value],
) -> Vec<Value> {
    let list =
        |b: &mut Builder, like: &[Value], element| memref::alloc(b, list_type(like.len() as i64, element), &[], None);
    let open = |b: &mut Builder, list: Value| memref::cast(b, list, list_type(DYNAMIC, list.ty(b).element()));
    let element = |b: &mut Builder, list, index: usize| {
        let index = arith::index(b, index as i64);
        memref::load(b, list, &[index])
    };
    let inputs = [(memrefs, Type::index()), (conditions, Type::i1()), (retained, Type::index())];
    let lists = inputs.map(|(values, element)| list(b, values, element));
    for ((values, element), list) in inputs.into_iter().zip(lists) {
        for (index, &value) in (0..).zip(values) {
            let value = if element.is_index() { address(b, value) } else { value };
            let index = arith::index(b, index);
            memref::store(b, value, list, &[index]);
        }
    }
    let [addresses, owned, kept] = lists.map(|list| open(b, list));
    let answers = [memrefs, retained].map(|like| list(b, like, Type::i1()));
    let [to_free, taken] = answers.map(|list| open(b, list));
    func::call(b, helper.as_str(), &[addresses, kept, owned, to_free, taken], &[]);
    for (index, &buffer) in memrefs.iter().enumerate() {
        let is_dead = element(b, answers[0], index);
        free_if(b, Flag::Dynamic(is_dead), buffer);
    }
    let flags = (0..retained.len()).map(|index| element(b, answers[1], index)).collect();
    for list in [lists[0], lists[2], lists[1], answers[0], answers[1]] {
        memref::dealloc(b, list);
    }
    flags
}

/// Defines `(addresses, kept, owned, to_free, taken) -> ()`, which fills its last two lists from the first three.
fn define_helper(b: &mut Builder, symbols: &mut Symbols, table: Op) -> Ident {
    let name = symbols.fresh_name(table, "dealloc_helper");
    let (indices, flags) = (list_type(DYNAMIC, Type::index()), list_type(DYNAMIC, Type::i1()));
    let at = InsertPoint::End(table.entry(b, 0));
    let function =
        func::define(&mut b.moved(at), name.as_str(), &[indices, indices, flags, flags, flags], &[], false).0;
    let body = function.entry(b, 0);
    let [addresses, kept, owned, to_free, taken] = std::array::from_fn(|index| body.argument(b, index));
    let b = &mut b.inside(body);
    let (zero, one) = (arith::index(b, 0), arith::index(b, 1));
    let (yes, no) = (arith::boolean(b, true), arith::boolean(b, false));
    let (count, kept_count) = (memref::dim(b, addresses, 0), memref::dim(b, kept, 0));
    scf::for_loop(b, [zero, kept_count, one], &[], |b, index, _| {
        memref::store(b, no, taken, &[index]);
        Vec::new()
    });
    scf::for_loop(b, [zero, count, one], &[], |b, index, _| {
        let (address, is_owned) = (memref::load(b, addresses, &[index]), memref::load(b, owned, &[index]));
        let is_dead = scf::for_loop(b, [zero, kept_count, one], &[yes], |b, other, so_far| {
            let other_address = memref::load(b, kept, &[other]);
            let is_same = arith::cmpi(b, Predicate::Eq, other_address, address);
            scf::if_then(b, is_same, |b| {
                let before = memref::load(b, taken, &[other]);
                let after = arith::ori(b, before, is_owned);
                memref::store(b, after, taken, &[other]);
            });
            let differs = arith::cmpi(b, Predicate::Ne, other_address, address);
            vec![arith::andi(b, so_far[0], differs)]
        });
        let is_dead = is_dead.result(b, 0);
        let is_first = scf::for_loop(b, [zero, index, one], &[is_dead], |b, other, so_far| {
            let (other_address, is_freed) = (memref::load(b, addresses, &[other]), memref::load(b, to_free, &[other]));
            let (differs, is_spared) = (arith::cmpi(b, Predicate::Ne, other_address, address), arith::not(b, is_freed));
            let is_harmless = arith::ori(b, differs, is_spared);
            vec![arith::andi(b, so_far[0], is_harmless)]
        });
        let is_first = is_first.result(b, 0);
        let verdict = arith::andi(b, is_first, is_owned);
        memref::store(b, verdict, to_free, &[index]);
        Vec::new()
    });
    func::ret(b, &[]);
    name
}
