//! What passes between tenbuf and its host. The comments of this file become those of `include/tenbuf_host.h`.

// Most of these are made only by the other side.
#![allow(dead_code)]

use std::ffi::c_void;

/// No item, no origin or no position.
pub const NONE: u32 = 0xFFFF_FFFF;

/// A list that its maker owns. It lasts until the call that is given it returns, or until the next call of the function
/// that has returned it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Span<T> {
    /// The first element. It may be null if there is none.
    pub data: *const T,
    /// How many there are.
    pub size: usize,
}

/// Bytes, which no zero follows.
pub type Text = Span<u8>;

/// A type or an attribute. The host numbers them, and each crosses only once.
#[repr(C, u32)]
pub enum Item {
    /// A string attribute, or a name.
    String { bytes: Text },
    /// Any other attribute, as it is printed.
    Attribute { text: Text },
    /// A dictionary: each name, then its value.
    Dictionary { parts: Span<u32> },
    /// An array attribute.
    Array { parts: Span<u32> },
    /// A type as an attribute.
    TypeAttribute { held: u32 },
    /// The elements of a tensor, which stay with the host.
    Weights { tensor: u32 },
    /// Any other attribute that stays with the host.
    Opaque,
    /// Any other type, as it is printed.
    Type { text: Text },
    /// A function type: its inputs, then its results.
    Function { inputs: usize, parts: Span<u32> },
    /// A dialect's own tensor-like type, with the type of its buffers.
    TensorLike { buffer: u32 },
    /// A dialect's own buffer-like type.
    BufferLike,
}

/// A value, as seen from one op.
#[repr(C, u32)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    /// None of its values.
    Elsewhere,
    /// One of its operands.
    Operand { position: u32 },
    /// One of its results.
    Result { position: u32 },
    /// A result of the op around it.
    ParentResult { position: u32 },
    /// An argument of the first block of one of its regions.
    Argument { region: u32, position: u32 },
}

/// What may be true of an op as a whole.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Quality {
    /// It ends a block.
    Terminator,
    /// It hands all its operands to the op around it.
    ReturnLike,
    /// Nothing inside it uses a value from outside.
    Isolated,
    /// References to symbols resolve among its children.
    SymbolTable,
    /// Stack allocations inside it end when control leaves it.
    AllocationScope,
    /// Its effects are those that are listed.
    KnownEffects,
    /// It also has the effects of the ops inside it.
    RecursiveEffects,
    /// It has no effects.
    Pure,
    /// Its effects do not tell all that happens to its buffers.
    HidesUses,
    /// What it allocates is not freed by `memref.dealloc`.
    OwnAllocator,
    /// All that it does is allocate its result, and all that it takes is the dynamic sizes and an alignment.
    PlainAllocator,
    /// Control passes through its regions as listed, and in no other way.
    KnownFlow,
    /// It passes its last operands to its one successor.
    Branch,
    /// Its regions may run more than once.
    Repetitive,
    /// Several runs of its regions may overlap in time.
    Parallel,
    /// At most one of its regions runs.
    Choice,
    /// The host can rewrite it to buffers.
    Bufferizable,
}

/// A way of touching memory.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Touch {
    /// It reads.
    Read,
    /// It writes, or has some other effect.
    Write,
    /// It takes heap memory.
    Allocate,
    /// It takes stack memory.
    AllocateOnStack,
    /// It frees heap memory.
    Free,
}

/// A way for control to go: the operands from `first_operand` on become the inputs from `first_input` on.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Passage {
    /// The first of the operands.
    pub first_operand: u32,
    /// The region whose arguments are the inputs; `NONE` if the results are.
    pub region: u32,
    /// The first of the inputs.
    pub first_input: u32,
}

/// One answer of the interfaces of a *foreign* op: one for which tenbuf has no model, or the host has its own.
#[repr(C, u32)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fact {
    /// The facts up to the next of these are about this op.
    About { origin: u32 },
    /// It has this quality.
    Has { quality: Quality },
    /// It has this effect.
    Effect { touch: Touch, on: Place },
    /// Its first result is a view of this operand.
    View { operand: u32 },
    /// These operands are its destinations.
    Destinations { first: u32, count: u32 },
    /// Control may go this way from the op itself.
    Entry { passage: Passage },
    /// Control may go this way from it, a terminator, within the op around it.
    Exit { passage: Passage },
    /// The operands that it passes to its successor start here.
    Forwards { first_operand: u32 },
    /// What it does with the buffer of a tensor operand.
    Access { operand: u32, reads: bool, writes: bool, must_be_in_place: bool },
    /// If the operand is in place, this value shares its buffer.
    Alias { operand: u32, value: Place, is_equivalent: bool, is_definite: bool },
    /// What is true of a tensor that it defines.
    Defines { value: Place, is_allocated: bool, is_writable: bool, is_undefined: bool },
    /// It reads each element of one operand only before it writes the same element of the other.
    Elementwise { read: u32, write: u32 },
    /// Its write to one operand cannot harm its read of the other.
    Harmless { read: u32, write: u32 },
    /// It takes a window of `whole` as its result or, unless that is `NONE`, overwrites one with `inserted`.
    Subset { whole: u32, inserted: u32 },
    /// The next of the offsets, then of the sizes, then of the strides of that window: an operand, or else a number.
    Bound { operand: u32, number: i64 },
}

/// The buffer type that an operand will have.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct OperandType {
    /// Its op.
    pub origin: u32,
    /// Its position.
    pub position: u32,
    /// The type.
    pub buffer: u32,
}

/// What only the host can answer, with an item.
#[repr(C, u32)]
pub enum Question {
    /// The location of an op or a block argument.
    Location { origin: u32 },
    /// The buffer type of a tensor that a foreign op defines, given those of its operands and its terminators'.
    BufferType { origin: u32, value: Place, operands: Span<OperandType> },
    /// The buffer type for a tensor whose origin is not in sight.
    UnknownType { tensor: u32, space: u32 },
    /// The buffer type for a tensor in the signature of a function.
    BoundaryType { origin: u32, tensor: u32, space: u32 },
    /// The memory space for a tensor type that nothing else places.
    MemorySpace { tensor: u32 },
}

/// How much a message matters.
#[repr(u32)]
pub enum Severity {
    /// The pass fails.
    Error,
    /// The pass goes on, but may not do what was meant.
    Warning,
    /// It was asked for.
    Remark,
}

/// A line of a message.
#[repr(C)]
pub struct Line {
    /// What it points at.
    pub origin: u32,
    /// What it says.
    pub text: Text,
}

/// What a pass has made.
#[repr(C)]
pub struct Output {
    /// The root, in the form of `Request::ops`. An op has the origin of the op that it is, or was made for.
    pub ops: Span<u32>,
    /// The report, if one was asked for.
    pub report: Text,
    /// How many buffers were allocated.
    pub allocations: u64,
    /// How many tensor operands use their own buffers.
    pub in_place: u64,
    /// How many do not.
    pub out_of_place: u64,
}

/// The host's functions. They are called one at a time, from any thread, each with `context`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Host {
    /// The host's own.
    pub context: *mut c_void,
    /// What an item is.
    pub describe: extern "C" fn(context: *mut c_void, item: u32) -> Item,
    /// Makes an item, and gives its number; `NONE` if it is not valid.
    pub define: extern "C" fn(context: *mut c_void, item: &Item) -> u32,
    /// The item that answers a question, or `NONE`.
    pub answer: extern "C" fn(context: *mut c_void, question: &Question) -> u32,
    /// Shows a message. The lines after the first are notes.
    pub diagnose: extern "C" fn(context: *mut c_void, severity: Severity, lines: Span<Line>),
    /// Takes the output.
    pub deliver: extern "C" fn(context: *mut c_void, output: &Output),
}

/// Which part of `bufferization-pipeline` to run. Any other pass is always run whole.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// All of it.
    Whole,
    /// Up to the point where the host rewrites its ops.
    OnTensors,
    /// From there on.
    OnBuffers,
}

/// The form of a report.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReportFormat {
    /// There is none.
    Nothing,
    /// JSON.
    Json,
    /// A page.
    Html,
}

/// Whether to prove the output.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Proof {
    /// No.
    Off,
    /// Yes, with a warning where the prover cannot tell.
    Lenient,
    /// Yes, with an error there.
    Strict,
}

/// A pass, and what to run it on.
#[repr(C)]
pub struct Request {
    /// The name of the pass.
    pub pass: Text,
    /// Its options, as on the command line.
    pub options: Text,
    /// The part of it to run.
    pub stage: Stage,
    /// The root, as one *op*. A list is its length, then its elements.
    ///
    ///     op     = name origin properties attributes [type value] [value] [block] [region]
    ///     region = [[origin type value]] then, for each of those blocks, [op]
    ///
    /// These are its results, operands, successors and regions, and the arguments of a region's blocks. Names, types,
    /// properties and attributes are items. The writer numbers the values as it likes, and blocks within their region.
    /// The host numbers ops and block arguments from zero in this order, and that number is the *origin*.
    pub ops: Span<u32>,
    /// The facts about the foreign ops.
    pub facts: Span<Fact>,
    /// The origins of the ops that the host's filter denies, in order.
    pub denied: Span<u32>,
    /// Whether the host answers for unknown types, boundary types and memory spaces.
    pub has_type_hooks: bool,
    /// Whether to give a remark for each copy.
    pub explains: bool,
    /// Whether threads may be started.
    pub allows_threads: bool,
    /// The report that is wanted.
    pub report: ReportFormat,
    /// The proof that is wanted.
    pub proof: Proof,
}

/// What tenbuf knows of a kind of op.
#[repr(u32)]
pub enum Knowledge {
    /// Nothing.
    Nothing,
    /// It has a description of an op that it does not declare.
    Described,
    /// It declares the op, but cannot bufferize it.
    Declared,
    /// It declares the op, and can bufferize it.
    Modelled,
}

/// The values that an option takes.
#[repr(u32)]
pub enum OptionKind {
    /// True or false.
    Flag,
    /// One word or number.
    Word,
    /// Any number of words.
    List,
}

/// An option of a pass.
#[repr(C)]
pub struct OptionInfo {
    /// Its name.
    pub name: Text,
    /// A line of help.
    pub help: Text,
    /// Its values.
    pub kind: OptionKind,
    /// Its default, as it is written.
    pub initial: Text,
}

/// A pass.
#[repr(C)]
pub struct PassInfo {
    /// Its name.
    pub name: Text,
    /// A line of help.
    pub summary: Text,
    /// Its options.
    pub options: Span<OptionInfo>,
}

/// Every pass. The list is never freed, so ask once.
#[unsafe(no_mangle)]
pub extern "C" fn tenbuf_host_passes() -> Span<PassInfo> {
    super::passes::list()
}

/// What tenbuf knows of the op called `name`.
///
/// # Safety
/// `name` is a valid span.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tenbuf_host_knowledge(name: Text) -> Knowledge {
    // SAFETY: the caller vouches for it.
    super::knowledge(&String::from_utf8_lossy(unsafe { name.read() }))
}

/// Runs a pass on valid IR. It delivers the output and returns true, or reports an error and returns false.
///
/// # Safety
/// The spans of `request`, and those that `host` returns, are valid. The functions of `host` do as they are described.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tenbuf_host_run(request: &Request, host: &Host) -> bool {
    // SAFETY: the caller vouches for both.
    unsafe { super::run(request, host) }
}
