//! The names with which values and blocks print: `mlir-opt`'s, since users' FileCheck tests rely on them.
//!
//! A region is named as a whole before those inside it. These continue from its counters, each on its own,
//! and may not repeat a name that is visible. In the generic form the counters never go back.

use std::fmt::Write;

use hashbrown::{HashMap, HashSet};

use crate::decl::Trait;
use crate::text::Printer;
use crate::{Block, Ir, Op, Region, Table, Value};

/// `%7`, `%arg7`, `%stem` or `%stem_7`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Name {
    stem: u32,
    number: u32,
}

const NUMBERED: u32 = 0;
const ARGUMENT: u32 = 1;
/// As a stem: the value is in the group of an earlier result, whose position is `number`.
const GROUPED: u32 = 2;
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
struct Counters {
    value: u32,
    argument: u32,
    conflict: u32,
}

pub(super) struct Names {
    values: Table<Value, Name>,
    pub(super) blocks: Table<Block, u32>,
    stems: Vec<String>,
    has_groups: bool,
}

struct Naming<'a> {
    ir: &'a Ir,
    names: Names,
    use_hints: bool,
    next: Counters,
    stem_ids: HashMap<String, u32>,
    /// The visible names that came straight from a hint. Those with a conflict number are told by it.
    taken: HashSet<Name>,
    taken_in_order: Vec<Name>,
    /// The stem that took each conflict number.
    conflicts: Vec<u32>,
}

impl Names {
    pub(super) fn new(ir: &Ir, root: Op, generic: bool) -> Names {
        let names = Names {
            values: Table::filled(Name { stem: NONE, number: NONE }),
            blocks: Table::default(),
            stems: vec![String::new(); GROUPED as usize + 1],
            has_groups: false,
        };
        let mut naming = Naming {
            ir,
            names,
            use_hints: !generic,
            next: Counters::default(),
            stem_ids: HashMap::new(),
            taken: HashSet::new(),
            taken_in_order: Vec::new(),
            conflicts: Vec::new(),
        };
        naming.results(root);
        let mut pending: Vec<_> =
            root.regions(ir).iter().map(|&region| (region, naming.next, naming.taken.len())).collect();
        let mut nested = Vec::new();
        while let Some((region, counters, visible)) = pending.pop() {
            if !generic {
                naming.next = counters;
                naming.conflicts.truncate(counters.conflict as usize);
                for name in naming.taken_in_order.drain(visible..) {
                    naming.taken.remove(&name);
                }
            }
            naming.region(region, &mut nested);
            pending.extend(nested.drain(..).map(|region| (region, naming.next, naming.taken.len())));
        }
        naming.names
    }

    /// Whether `value` is the first of a group of results, or stands alone.
    pub(super) fn starts_group(&self, value: Value) -> bool {
        self.values[value].stem != GROUPED
    }

    /// Writes a use of `value`.
    #[inline]
    pub(super) fn write_use(&self, ir: &Ir, value: Value, p: &mut Printer) {
        let name = self.values[value];
        if !self.has_groups {
            return self.write(value, p);
        }
        let (results, position) = (value.defining_op(ir).map_or(&[][..], |op| op.results(ir)), value.position(ir));
        if name.stem == GROUPED {
            self.write(results[name.number as usize], p);
            let _ = write!(p, "#{}", position - name.number as usize);
        } else {
            self.write(value, p);
            if results.get(position + 1).is_some_and(|&next| !self.starts_group(next)) {
                p.text("#0");
            }
        }
    }

    #[inline]
    pub(super) fn write(&self, value: Value, p: &mut Printer) {
        let Name { stem, number } = self.values[value];
        match stem {
            NONE => return p.text("<<UNKNOWN SSA VALUE>>"),
            NUMBERED => p.text("%"),
            ARGUMENT => p.text("%arg"),
            _ => {
                p.text("%");
                p.text(&self.stems[stem as usize]);
                if number == NONE {
                    return;
                }
                p.text("_");
            }
        }
        p.int(number.into());
    }
}

/// The names with which the values of a module print, as they were when this was made.
pub struct ValueNames(Names);

impl Ir {
    /// Names every value, as printing the module would.
    pub fn value_names(&self) -> ValueNames {
        ValueNames(Names::new(self, self.root(), false))
    }
}

impl ValueNames {
    /// The `%name` of `value`.
    pub fn of(&self, ir: &Ir, value: Value) -> String {
        Printer::inline(|p| self.0.write_use(ir, value, p))
    }
}

impl Naming<'_> {
    fn region(&mut self, region: Region, nested: &mut Vec<Region>) {
        let ir = self.ir;
        if let Some(entry) = region.entry(ir).filter(|entry| !entry.arguments(ir).is_empty()) {
            let parent = region.parent(ir).expect("the region is inside an op");
            self.hints(parent, |value| value.is_argument(ir) && value.block(ir) == Some(entry));
        }
        for (number, block) in region.blocks(ir).enumerate() {
            self.names.blocks[block] = number as u32;
            for &argument in block.arguments(ir) {
                if self.names.values[argument].stem == NONE {
                    self.names.values[argument] = self.fresh(if number == 0 { ARGUMENT } else { NUMBERED });
                }
            }
            for op in block.ops(ir) {
                self.results(op);
                nested.extend_from_slice(op.regions(ir));
            }
        }
    }

    fn fresh(&mut self, stem: u32) -> Name {
        let counter = if stem == ARGUMENT { &mut self.next.argument } else { &mut self.next.value };
        *counter += 1;
        Name { stem, number: *counter - 1 }
    }

    fn results(&mut self, op: Op) {
        let ir = self.ir;
        if op.results(ir).is_empty() {
            return;
        }
        if self.use_hints && op.has(ir, Trait::Named("")) {
            for declared in op.kind(ir).traits() {
                if let Trait::Named(hint) = declared {
                    self.name(op.result(ir, 0), hint);
                }
            }
        }
        self.hints(op, |value| !value.is_argument(ir));
        let mut leader = 0;
        for (position, &result) in op.results(ir).iter().enumerate() {
            match self.names.values[result].stem {
                NONE if position == 0 => self.names.values[result] = self.fresh(NUMBERED),
                NONE => {
                    self.names.values[result] = Name { stem: GROUPED, number: leader };
                    self.names.has_groups = true;
                }
                _ => leader = position as u32,
            }
        }
    }

    fn hints(&mut self, op: Op, wanted: impl Fn(Value) -> bool) {
        if let Some(names) = op.kind(self.ir).def().names.filter(|_| self.use_hints) {
            names(self.ir, op, &mut |value, hint| {
                if wanted(value) {
                    self.name(value, hint);
                }
            });
        }
    }

    fn name(&mut self, value: Value, hint: &str) {
        if hint.is_empty() {
            self.names.values[value] = self.fresh(NUMBERED);
            return;
        }
        // A hint that looks like a name with a conflict number is taken apart, so that the two compare equal.
        let canonical =
            |digits: &str| digits.parse::<u32>().ok().filter(|&number| number != NONE && number.to_string() == digits);
        let split = hint.rsplit_once('_').and_then(|(stem, digits)| Some((stem, canonical(digits)?)));
        let (stem, number) = split.unwrap_or((hint, NONE));
        let mut name = Name { stem: self.stem(stem), number };
        if self.conflicts.get(number as usize) != Some(&name.stem) && self.taken.insert(name) {
            self.taken_in_order.push(name);
        } else {
            name = Name { stem: if split.is_some() { self.stem(hint) } else { name.stem }, number: self.next.conflict };
            while self.taken.contains(&name) {
                name.number += 1;
            }
            self.conflicts.resize(name.number as usize, NONE);
            self.conflicts.push(name.stem);
            self.next.conflict = name.number + 1;
        }
        self.names.values[value] = name;
    }

    fn stem(&mut self, hint: &str) -> u32 {
        if let Some(&id) = self.stem_ids.get(hint) {
            return id;
        }
        let text = identifier(hint);
        let id = *self.stem_ids.entry_ref(text.as_str()).or_insert(self.names.stems.len() as u32);
        if id as usize == self.names.stems.len() {
            self.names.stems.push(text);
        }
        id
    }
}

/// `hint`, changed so that it is a valid name that no counter produces.
fn identifier(hint: &str) -> String {
    let numbered = hint.strip_prefix("arg").unwrap_or(hint).starts_with(|c: char| c.is_ascii_digit());
    let mut text = String::from(if numbered { "_" } else { "" });
    for byte in hint.bytes() {
        match byte {
            b' ' => text.push('_'),
            _ if byte.is_ascii_alphanumeric() || b"$._-".contains(&byte) => text.push(byte.into()),
            _ => _ = write!(text, "{byte:X}"),
        }
    }
    text
}
