//! A tensor-like type, its buffer-like type, and ops that work on both.

use tenbuf::interp::{self, prelude::*};
use tenbuf::ir::bufferize::*;
use tenbuf::ir::{Builder, DialectSyntax, Result, inventory, op};

/// How many counts a bag has.
const SLOTS: i64 = 4;

inventory::submit! { DialectSyntax::ty("toy.bag", |_| Ok(Vec::new()), |_, _| {}) }
inventory::submit! { DialectSyntax::ty("toy.bin", |_| Ok(Vec::new()), |_, _| {}) }
inventory::submit! { TypeModel::tensor_like("toy.bag", &Bags) }
inventory::submit! { TypeModel::buffer_like("toy.bin", &Bags) }

/// `!toy.bag`: four counts that never change.
pub fn bag_type() -> Type {
    Type::dialect("toy.bag", &[])
}

/// `!toy.bin`: memory for four counts.
pub fn bin_type() -> Type {
    Type::dialect("toy.bin", &[])
}

op! {
    /// Counts that are all zero.
    pub struct NewBag = "toy.new_bag" {
        results: { bag: Any },
        traits: [Allocates("bag")],
        format: "attr-dict `:` type($bag)",
    }

    /// Adds `amount` to one count.
    pub struct Add = "toy.add" {
        operands: { amount: I32, bag: Any, slot: Index },
        results: { result: Optional(SameAs("bag")) },
        traits: [Reads("bag"), Writes("bag"), DestinationStyle("bag")],
        format: "$amount `to` $bag `[` $slot `]` attr-dict `:` type($bag) (`->` type($result)^)?",
    }

    /// One count.
    pub struct Get = "toy.get" {
        operands: { bag: Any, slot: Index },
        results: { count: I32 },
        traits: [Reads("bag")],
        format: "$bag `[` $slot `]` attr-dict `:` type($bag)",
    }

    /// Copies the counts of one bin to another.
    pub struct Pour = "toy.pour" {
        operands: { from: Exactly(bin_type), to: Exactly(bin_type) },
        traits: [Reads("from"), Writes("to")],
        format: "$from `into` $to attr-dict",
    }

    /// Frees a bin.
    pub struct Discard = "toy.discard" {
        operands: { bin: Exactly(bin_type) },
        traits: [Frees("bin")],
        format: "$bin attr-dict",
    }

    /// A number that no other live allocation has.
    pub struct Address = "toy.address" {
        operands: { bin: Exactly(bin_type) },
        results: { address: Index },
        traits: [Pure, HidesUses],
        format: "$bin attr-dict",
    }
}

struct Bags;

impl TensorLike for Bags {
    fn buffer_type(&self, _: Type) -> Type {
        bin_type()
    }
}

impl BufferLike for Bags {
    fn allocate_like(&self, b: &mut Builder, _: Value) -> Value {
        NewBag::draft().returning(bin_type()).value(b)
    }

    fn copy(&self, b: &mut Builder, from: Value, to: Value) {
        Pour::draft(from, to).build(b);
    }

    fn free(&self, b: &mut Builder, bin: Value) {
        Discard::draft(bin).build(b);
    }

    fn address(&self, b: &mut Builder, bin: Value) -> Value {
        Address::draft(bin).value(b)
    }
}

register_model!(Bufferizable: DestinationStyleModel::new() => Add, Get);

struct NewBagModel;
register_model!(Bufferizable: NewBagModel => NewBag);

impl Bufferizable for NewBagModel {
    fn allocates(&self, _: Value, _: &Ir) -> bool {
        true
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let bag = NewBag(op).bag(rw);
        rw.retype(bag, bin_type());
        Ok(())
    }
}

semantics! {
    Run {
        "toy.new_bag" => new_bag,
        "toy.add" => |m, op| {
            let (mut bag, slot) = (m.get(Add(op).bag(m.ir))?.clone(), [m.int(Add(op).slot(m.ir))?]);
            let sum = m.element_at(&bag, &slot)?.int() + m.scalar(Add(op).amount(m.ir))?.int();
            m.set_element_at(&mut bag, &slot, Scalar::wrapped(sum, 32))?;
            m.finish_all([bag])
        },
        "toy.get" => |m, op| {
            let (bag, slot) = (m.get(Get(op).bag(m.ir))?.clone(), m.int(Get(op).slot(m.ir))?);
            let count = m.element_at(&bag, &[slot])?;
            m.finish(count)
        },
        "toy.pour" => |m, op| {
            let (from, to) = (m.buffer(Pour(op).from(m.ir))?, m.buffer(Pour(op).to(m.ir))?);
            m.copy(&from, &to)
        },
        "toy.discard" => |m, op| m.free(&*m.buffer(Discard(op).bin(m.ir))?),
        "toy.address" => |m, op| m.finish(m.buffer(Address(op).bin(m.ir))?.address()),
    }
}

fn new_bag(m: &mut Machine, op: Op) -> interp::Result {
    let zeros = m.filled(&[SLOTS], Scalar::Int(0))?;
    if NewBag(op).bag(m.ir).ty(m.ir) == bag_type() {
        return m.finish(zeros);
    }
    let bin = m.allocate_copy(Type::memref(&[SLOTS], Type::i32(), None, None), &zeros, Storage::Heap)?;
    m.finish(bin)
}
