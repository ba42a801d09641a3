//! Large constants, whose contents can be given back.
//!
//! A handle is `Copy` and its record lasts for ever, but the contents last only while something *holds* them: a scope, or
//! the process, if they were ever asked for outside one. A record without contents is used again for the next constant of
//! its size and type, and so are the attributes and dictionaries that refer to it.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

use hashbrown::{HashMap, HashTable};
use once_cell::sync::Lazy;

use super::dense::{Contents, Data, Dense, Node};
use crate::Type;

struct Entry {
    hash: u64,
    dense: Dense,
    /// How often it is held. What the process holds is never released.
    holders: u64,
}

#[derive(Default)]
struct Weights {
    held: HashTable<Entry>,
    spare: HashMap<(Type, usize), Vec<Dense>>,
}

fn weights() -> MutexGuard<'static, Weights> {
    static WEIGHTS: Lazy<Mutex<Weights>> = Lazy::new(Mutex::default);
    WEIGHTS.lock().unwrap_or_else(PoisonError::into_inner)
}

thread_local! {
    /// What each open scope of this thread holds, the innermost last.
    static SCOPES: RefCell<Vec<Vec<(u64, Dense)>>> = const { RefCell::new(Vec::new()) };
}

/// While it lives, the large constants that this thread reads or makes belong to it. When it ends they are freed, with the
/// input that they lie in, unless other code has asked for an equal one. Without a scope they last for ever.
///
/// No module, attribute or printed text that was made in a scope may be used after it.
#[must_use]
pub struct WeightScope(PhantomData<*const ()>);

impl WeightScope {
    /// Opens a scope on this thread. Scopes must end in the reverse order.
    pub fn open() -> Self {
        SCOPES.with_borrow_mut(|scopes| scopes.push(Vec::new()));
        WeightScope(PhantomData)
    }
}

impl Drop for WeightScope {
    fn drop(&mut self) {
        let held = SCOPES.with_borrow_mut(Vec::pop).unwrap_or_default();
        let Weights { held: table, spare } = &mut *weights();
        for (hash, dense) in held {
            let Ok(mut entry) = table.find_entry(hash, |entry| entry.dense == dense) else { continue };
            entry.get_mut().holders -= 1;
            if entry.get().holders == 0 {
                entry.remove();
                set_contents(dense, None);
                spare.entry((dense.ty(), dense.stored_len())).or_default().push(dense);
            }
        }
    }
}

fn set_contents(dense: Dense, data: Option<Arc<Data>>) {
    if let Contents::Weights(slot) = &dense.0.contents {
        *slot.write().unwrap_or_else(PoisonError::into_inner) = data;
    }
}

pub(super) fn intern(ty: Type, hash: u64, stored_len: usize, data: Data) -> Dense {
    let Weights { held, spare } = &mut *weights();
    let is_same =
        |entry: &Entry| entry.hash == hash && entry.dense.ty() == ty && entry.dense.with_data(|it| *it == data);
    let dense = match held.find_mut(hash, is_same) {
        Some(entry) => {
            entry.holders += 1;
            entry.dense
        }
        None => {
            let new =
                || Dense(Box::leak(Box::new(Node { ty, stored_len, contents: Contents::Weights(RwLock::default()) })));
            let dense = spare.get_mut(&(ty, stored_len)).and_then(Vec::pop).unwrap_or_else(new);
            set_contents(dense, Some(Arc::new(data)));
            held.insert_unique(hash, Entry { hash, dense, holders: 1 }, |entry| entry.hash);
            dense
        }
    };
    SCOPES.with_borrow_mut(|scopes| scopes.last_mut().map(|scope| scope.push((hash, dense))));
    dense
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Attr, Ir, ParseOptions, Source};

    /// A module with a constant that starts with `first`.
    fn source(first: u8) -> Arc<Source> {
        let digits = format!("{first:02X}{}", "0123".repeat(600));
        Source::new("weights", format!("module attributes {{a.w = dense<\"0x{digits}\"> : tensor<1201xi8>}} {{}}"))
    }

    fn constant(source: &Arc<Source>) -> Attr {
        let ir = Ir::parse(source, &ParseOptions::default()).unwrap();
        ir.root().attr(&ir, "a.w").unwrap()
    }

    #[test]
    fn a_scope_frees_what_only_it_holds() {
        let [own, shared, next] = [1, 2, 3].map(source);
        let lasting = constant(&shared);
        let scope = WeightScope::open();
        let first = constant(&own);
        assert_eq!(constant(&source(2)), lasting);
        assert_eq!(Arc::strong_count(&own), 2);
        drop(scope);
        assert_eq!(Arc::strong_count(&own), 1);
        assert_eq!(lasting.as_dense().unwrap().bytes()[0], 2);
        assert_eq!(constant(&next), first, "the record is used again");
    }
}
