// What passes between tenbuf and integrations/mlir. This file is generated from src/host/abi.rs.
//
// It is not stable: both sides must be of one release.

#ifndef TENBUF_HOST_H
#define TENBUF_HOST_H

#include <cstddef>
#include <cstdint>
#include <new>

namespace tenbuf {
namespace abi {

// No item, no origin or no position.
constexpr static const uint32_t NONE = 4294967295;

// The values that an option takes.
enum class OptionKind : uint32_t {
  // True or false.
  Flag,
  // One word or number.
  Word,
  // Any number of words.
  List,
};

// What tenbuf knows of a kind of op.
enum class Knowledge : uint32_t {
  // Nothing.
  Nothing,
  // It has a description of an op that it does not declare.
  Described,
  // It declares the op, but cannot bufferize it.
  Declared,
  // It declares the op, and can bufferize it.
  Modelled,
};

// Which part of `bufferization-pipeline` to run. Any other pass is always run whole.
enum class Stage : uint32_t {
  // All of it.
  Whole,
  // Up to the point where the host rewrites its ops.
  OnTensors,
  // From there on.
  OnBuffers,
};

// What may be true of an op as a whole.
enum class Quality : uint32_t {
  // It ends a block.
  Terminator,
  // It hands all its operands to the op around it.
  ReturnLike,
  // Nothing inside it uses a value from outside.
  Isolated,
  // References to symbols resolve among its children.
  SymbolTable,
  // Stack allocations inside it end when control leaves it.
  AllocationScope,
  // Its effects are those that are listed.
  KnownEffects,
  // It also has the effects of the ops inside it.
  RecursiveEffects,
  // It has no effects.
  Pure,
  // Its effects do not tell all that happens to its buffers.
  HidesUses,
  // What it allocates is not freed by `memref.dealloc`.
  OwnAllocator,
  // All that it does is allocate its result, and all that it takes is the dynamic sizes and an alignment.
  PlainAllocator,
  // Control passes through its regions as listed, and in no other way.
  KnownFlow,
  // It passes its last operands to its one successor.
  Branch,
  // Its regions may run more than once.
  Repetitive,
  // Several runs of its regions may overlap in time.
  Parallel,
  // At most one of its regions runs.
  Choice,
  // The host can rewrite it to buffers.
  Bufferizable,
};

// A way of touching memory.
enum class Touch : uint32_t {
  // It reads.
  Read,
  // It writes, or has some other effect.
  Write,
  // It takes heap memory.
  Allocate,
  // It takes stack memory.
  AllocateOnStack,
  // It frees heap memory.
  Free,
};

// The form of a report.
enum class ReportFormat : uint32_t {
  // There is none.
  Nothing,
  // JSON.
  Json,
  // A page.
  Html,
};

// Whether to prove the output.
enum class Proof : uint32_t {
  // No.
  Off,
  // Yes, with a warning where the prover cannot tell.
  Lenient,
  // Yes, with an error there.
  Strict,
};

// How much a message matters.
enum class Severity : uint32_t {
  // The pass fails.
  Error,
  // The pass goes on, but may not do what was meant.
  Warning,
  // It was asked for.
  Remark,
};

// A list that its maker owns. It lasts until the call that is given it returns, or until the next call of the function
// that has returned it.
template<typename T>
struct Span {
  // The first element. It may be null if there is none.
  const T *data;
  // How many there are.
  size_t size;
};

// Bytes, which no zero follows.
using Text = Span<uint8_t>;

// An option of a pass.
struct OptionInfo {
  // Its name.
  Text name;
  // A line of help.
  Text help;
  // Its values.
  OptionKind kind;
  // Its default, as it is written.
  Text initial;
};

// A pass.
struct PassInfo {
  // Its name.
  Text name;
  // A line of help.
  Text summary;
  // Its options.
  Span<OptionInfo> options;
};

// A value, as seen from one op.
struct Place {
  enum class Tag : uint32_t {
    // None of its values.
    Elsewhere,
    // One of its operands.
    Operand,
    // One of its results.
    Result,
    // A result of the op around it.
    ParentResult,
    // An argument of the first block of one of its regions.
    Argument,
  };

  struct Operand_Body {
    uint32_t position;
  };

  struct Result_Body {
    uint32_t position;
  };

  struct ParentResult_Body {
    uint32_t position;
  };

  struct Argument_Body {
    uint32_t region;
    uint32_t position;
  };

  Tag tag;
  union {
    Operand_Body operand;
    Result_Body result;
    ParentResult_Body parent_result;
    Argument_Body argument;
  };

  static Place Elsewhere() {
    Place result;
    result.tag = Tag::Elsewhere;
    return result;
  }

  bool IsElsewhere() const {
    return tag == Tag::Elsewhere;
  }

  static Place Operand(const uint32_t &position) {
    Place result;
    ::new (&result.operand.position) (uint32_t)(position);
    result.tag = Tag::Operand;
    return result;
  }

  bool IsOperand() const {
    return tag == Tag::Operand;
  }

  static Place Result(const uint32_t &position) {
    Place result;
    ::new (&result.result.position) (uint32_t)(position);
    result.tag = Tag::Result;
    return result;
  }

  bool IsResult() const {
    return tag == Tag::Result;
  }

  static Place ParentResult(const uint32_t &position) {
    Place result;
    ::new (&result.parent_result.position) (uint32_t)(position);
    result.tag = Tag::ParentResult;
    return result;
  }

  bool IsParentResult() const {
    return tag == Tag::ParentResult;
  }

  static Place Argument(const uint32_t &region,
                        const uint32_t &position) {
    Place result;
    ::new (&result.argument.region) (uint32_t)(region);
    ::new (&result.argument.position) (uint32_t)(position);
    result.tag = Tag::Argument;
    return result;
  }

  bool IsArgument() const {
    return tag == Tag::Argument;
  }
};

// A way for control to go: the operands from `first_operand` on become the inputs from `first_input` on.
struct Passage {
  // The first of the operands.
  uint32_t first_operand;
  // The region whose arguments are the inputs; `NONE` if the results are.
  uint32_t region;
  // The first of the inputs.
  uint32_t first_input;
};

// One answer of the interfaces of a *foreign* op: one for which tenbuf has no model, or the host has its own.
struct Fact {
  enum class Tag : uint32_t {
    // The facts up to the next of these are about this op.
    About,
    // It has this quality.
    Has,
    // It has this effect.
    Effect,
    // Its first result is a view of this operand.
    View,
    // These operands are its destinations.
    Destinations,
    // Control may go this way from the op itself.
    Entry,
    // Control may go this way from it, a terminator, within the op around it.
    Exit,
    // The operands that it passes to its successor start here.
    Forwards,
    // What it does with the buffer of a tensor operand.
    Access,
    // If the operand is in place, this value shares its buffer.
    Alias,
    // What is true of a tensor that it defines.
    Defines,
    // It reads each element of one operand only before it writes the same element of the other.
    Elementwise,
    // Its write to one operand cannot harm its read of the other.
    Harmless,
    // It takes a window of `whole` as its result or, unless that is `NONE`, overwrites one with `inserted`.
    Subset,
    // The next of the offsets, then of the sizes, then of the strides of that window: an operand, or else a number.
    Bound,
  };

  struct About_Body {
    uint32_t origin;
  };

  struct Has_Body {
    Quality quality;
  };

  struct Effect_Body {
    Touch touch;
    Place on;
  };

  struct View_Body {
    uint32_t operand;
  };

  struct Destinations_Body {
    uint32_t first;
    uint32_t count;
  };

  struct Entry_Body {
    Passage passage;
  };

  struct Exit_Body {
    Passage passage;
  };

  struct Forwards_Body {
    uint32_t first_operand;
  };

  struct Access_Body {
    uint32_t operand;
    bool reads;
    bool writes;
    bool must_be_in_place;
  };

  struct Alias_Body {
    uint32_t operand;
    Place value;
    bool is_equivalent;
    bool is_definite;
  };

  struct Defines_Body {
    Place value;
    bool is_allocated;
    bool is_writable;
    bool is_undefined;
  };

  struct Elementwise_Body {
    uint32_t read;
    uint32_t write;
  };

  struct Harmless_Body {
    uint32_t read;
    uint32_t write;
  };

  struct Subset_Body {
    uint32_t whole;
    uint32_t inserted;
  };

  struct Bound_Body {
    uint32_t operand;
    int64_t number;
  };

  Tag tag;
  union {
    About_Body about;
    Has_Body has;
    Effect_Body effect;
    View_Body view;
    Destinations_Body destinations;
    Entry_Body entry;
    Exit_Body exit;
    Forwards_Body forwards;
    Access_Body access;
    Alias_Body alias;
    Defines_Body defines;
    Elementwise_Body elementwise;
    Harmless_Body harmless;
    Subset_Body subset;
    Bound_Body bound;
  };

  static Fact About(const uint32_t &origin) {
    Fact result;
    ::new (&result.about.origin) (uint32_t)(origin);
    result.tag = Tag::About;
    return result;
  }

  bool IsAbout() const {
    return tag == Tag::About;
  }

  static Fact Has(const Quality &quality) {
    Fact result;
    ::new (&result.has.quality) (Quality)(quality);
    result.tag = Tag::Has;
    return result;
  }

  bool IsHas() const {
    return tag == Tag::Has;
  }

  static Fact Effect(const Touch &touch,
                     const Place &on) {
    Fact result;
    ::new (&result.effect.touch) (Touch)(touch);
    ::new (&result.effect.on) (Place)(on);
    result.tag = Tag::Effect;
    return result;
  }

  bool IsEffect() const {
    return tag == Tag::Effect;
  }

  static Fact View(const uint32_t &operand) {
    Fact result;
    ::new (&result.view.operand) (uint32_t)(operand);
    result.tag = Tag::View;
    return result;
  }

  bool IsView() const {
    return tag == Tag::View;
  }

  static Fact Destinations(const uint32_t &first,
                           const uint32_t &count) {
    Fact result;
    ::new (&result.destinations.first) (uint32_t)(first);
    ::new (&result.destinations.count) (uint32_t)(count);
    result.tag = Tag::Destinations;
    return result;
  }

  bool IsDestinations() const {
    return tag == Tag::Destinations;
  }

  static Fact Entry(const Passage &passage) {
    Fact result;
    ::new (&result.entry.passage) (Passage)(passage);
    result.tag = Tag::Entry;
    return result;
  }

  bool IsEntry() const {
    return tag == Tag::Entry;
  }

  static Fact Exit(const Passage &passage) {
    Fact result;
    ::new (&result.exit.passage) (Passage)(passage);
    result.tag = Tag::Exit;
    return result;
  }

  bool IsExit() const {
    return tag == Tag::Exit;
  }

  static Fact Forwards(const uint32_t &first_operand) {
    Fact result;
    ::new (&result.forwards.first_operand) (uint32_t)(first_operand);
    result.tag = Tag::Forwards;
    return result;
  }

  bool IsForwards() const {
    return tag == Tag::Forwards;
  }

  static Fact Access(const uint32_t &operand,
                     const bool &reads,
                     const bool &writes,
                     const bool &must_be_in_place) {
    Fact result;
    ::new (&result.access.operand) (uint32_t)(operand);
    ::new (&result.access.reads) (bool)(reads);
    ::new (&result.access.writes) (bool)(writes);
    ::new (&result.access.must_be_in_place) (bool)(must_be_in_place);
    result.tag = Tag::Access;
    return result;
  }

  bool IsAccess() const {
    return tag == Tag::Access;
  }

  static Fact Alias(const uint32_t &operand,
                    const Place &value,
                    const bool &is_equivalent,
                    const bool &is_definite) {
    Fact result;
    ::new (&result.alias.operand) (uint32_t)(operand);
    ::new (&result.alias.value) (Place)(value);
    ::new (&result.alias.is_equivalent) (bool)(is_equivalent);
    ::new (&result.alias.is_definite) (bool)(is_definite);
    result.tag = Tag::Alias;
    return result;
  }

  bool IsAlias() const {
    return tag == Tag::Alias;
  }

  static Fact Defines(const Place &value,
                      const bool &is_allocated,
                      const bool &is_writable,
                      const bool &is_undefined) {
    Fact result;
    ::new (&result.defines.value) (Place)(value);
    ::new (&result.defines.is_allocated) (bool)(is_allocated);
    ::new (&result.defines.is_writable) (bool)(is_writable);
    ::new (&result.defines.is_undefined) (bool)(is_undefined);
    result.tag = Tag::Defines;
    return result;
  }

  bool IsDefines() const {
    return tag == Tag::Defines;
  }

  static Fact Elementwise(const uint32_t &read,
                          const uint32_t &write) {
    Fact result;
    ::new (&result.elementwise.read) (uint32_t)(read);
    ::new (&result.elementwise.write) (uint32_t)(write);
    result.tag = Tag::Elementwise;
    return result;
  }

  bool IsElementwise() const {
    return tag == Tag::Elementwise;
  }

  static Fact Harmless(const uint32_t &read,
                       const uint32_t &write) {
    Fact result;
    ::new (&result.harmless.read) (uint32_t)(read);
    ::new (&result.harmless.write) (uint32_t)(write);
    result.tag = Tag::Harmless;
    return result;
  }

  bool IsHarmless() const {
    return tag == Tag::Harmless;
  }

  static Fact Subset(const uint32_t &whole,
                     const uint32_t &inserted) {
    Fact result;
    ::new (&result.subset.whole) (uint32_t)(whole);
    ::new (&result.subset.inserted) (uint32_t)(inserted);
    result.tag = Tag::Subset;
    return result;
  }

  bool IsSubset() const {
    return tag == Tag::Subset;
  }

  static Fact Bound(const uint32_t &operand,
                    const int64_t &number) {
    Fact result;
    ::new (&result.bound.operand) (uint32_t)(operand);
    ::new (&result.bound.number) (int64_t)(number);
    result.tag = Tag::Bound;
    return result;
  }

  bool IsBound() const {
    return tag == Tag::Bound;
  }
};

// A pass, and what to run it on.
struct Request {
  // The name of the pass.
  Text pass;
  // Its options, as on the command line.
  Text options;
  // The part of it to run.
  Stage stage;
  // The root, as one *op*. A list is its length, then its elements.
  //
  //     op     = name origin properties attributes [type value] [value] [block] [region]
  //     region = [[origin type value]] then, for each of those blocks, [op]
  //
  // These are its results, operands, successors and regions, and the arguments of a region's blocks. Names, types,
  // properties and attributes are items. The writer numbers the values as it likes, and blocks within their region.
  // The host numbers ops and block arguments from zero in this order, and that number is the *origin*.
  Span<uint32_t> ops;
  // The facts about the foreign ops.
  Span<Fact> facts;
  // The origins of the ops that the host's filter denies, in order.
  Span<uint32_t> denied;
  // Whether the host answers for unknown types, boundary types and memory spaces.
  bool has_type_hooks;
  // Whether to give a remark for each copy.
  bool explains;
  // Whether threads may be started.
  bool allows_threads;
  // The report that is wanted.
  ReportFormat report;
  // The proof that is wanted.
  Proof proof;
};

// A type or an attribute. The host numbers them, and each crosses only once.
struct Item {
  enum class Tag : uint32_t {
    // A string attribute, or a name.
    String,
    // Any other attribute, as it is printed.
    Attribute,
    // A dictionary: each name, then its value.
    Dictionary,
    // An array attribute.
    Array,
    // A type as an attribute.
    TypeAttribute,
    // The elements of a tensor, which stay with the host.
    Weights,
    // Any other attribute that stays with the host.
    Opaque,
    // Any other type, as it is printed.
    Type,
    // A function type: its inputs, then its results.
    Function,
    // A dialect's own tensor-like type, with the type of its buffers.
    TensorLike,
    // A dialect's own buffer-like type.
    BufferLike,
  };

  struct String_Body {
    Text bytes;
  };

  struct Attribute_Body {
    Text text;
  };

  struct Dictionary_Body {
    Span<uint32_t> parts;
  };

  struct Array_Body {
    Span<uint32_t> parts;
  };

  struct TypeAttribute_Body {
    uint32_t held;
  };

  struct Weights_Body {
    uint32_t tensor;
  };

  struct Type_Body {
    Text text;
  };

  struct Function_Body {
    size_t inputs;
    Span<uint32_t> parts;
  };

  struct TensorLike_Body {
    uint32_t buffer;
  };

  Tag tag;
  union {
    String_Body string;
    Attribute_Body attribute;
    Dictionary_Body dictionary;
    Array_Body array;
    TypeAttribute_Body type_attribute;
    Weights_Body weights;
    Type_Body type;
    Function_Body function;
    TensorLike_Body tensor_like;
  };

  static Item String(const Text &bytes) {
    Item result;
    ::new (&result.string.bytes) (Text)(bytes);
    result.tag = Tag::String;
    return result;
  }

  bool IsString() const {
    return tag == Tag::String;
  }

  static Item Attribute(const Text &text) {
    Item result;
    ::new (&result.attribute.text) (Text)(text);
    result.tag = Tag::Attribute;
    return result;
  }

  bool IsAttribute() const {
    return tag == Tag::Attribute;
  }

  static Item Dictionary(const Span<uint32_t> &parts) {
    Item result;
    ::new (&result.dictionary.parts) (Span<uint32_t>)(parts);
    result.tag = Tag::Dictionary;
    return result;
  }

  bool IsDictionary() const {
    return tag == Tag::Dictionary;
  }

  static Item Array(const Span<uint32_t> &parts) {
    Item result;
    ::new (&result.array.parts) (Span<uint32_t>)(parts);
    result.tag = Tag::Array;
    return result;
  }

  bool IsArray() const {
    return tag == Tag::Array;
  }

  static Item TypeAttribute(const uint32_t &held) {
    Item result;
    ::new (&result.type_attribute.held) (uint32_t)(held);
    result.tag = Tag::TypeAttribute;
    return result;
  }

  bool IsTypeAttribute() const {
    return tag == Tag::TypeAttribute;
  }

  static Item Weights(const uint32_t &tensor) {
    Item result;
    ::new (&result.weights.tensor) (uint32_t)(tensor);
    result.tag = Tag::Weights;
    return result;
  }

  bool IsWeights() const {
    return tag == Tag::Weights;
  }

  static Item Opaque() {
    Item result;
    result.tag = Tag::Opaque;
    return result;
  }

  bool IsOpaque() const {
    return tag == Tag::Opaque;
  }

  static Item Type(const Text &text) {
    Item result;
    ::new (&result.type.text) (Text)(text);
    result.tag = Tag::Type;
    return result;
  }

  bool IsType() const {
    return tag == Tag::Type;
  }

  static Item Function(const size_t &inputs,
                       const Span<uint32_t> &parts) {
    Item result;
    ::new (&result.function.inputs) (size_t)(inputs);
    ::new (&result.function.parts) (Span<uint32_t>)(parts);
    result.tag = Tag::Function;
    return result;
  }

  bool IsFunction() const {
    return tag == Tag::Function;
  }

  static Item TensorLike(const uint32_t &buffer) {
    Item result;
    ::new (&result.tensor_like.buffer) (uint32_t)(buffer);
    result.tag = Tag::TensorLike;
    return result;
  }

  bool IsTensorLike() const {
    return tag == Tag::TensorLike;
  }

  static Item BufferLike() {
    Item result;
    result.tag = Tag::BufferLike;
    return result;
  }

  bool IsBufferLike() const {
    return tag == Tag::BufferLike;
  }
};

// The buffer type that an operand will have.
struct OperandType {
  // Its op.
  uint32_t origin;
  // Its position.
  uint32_t position;
  // The type.
  uint32_t buffer;
};

// What only the host can answer, with an item.
struct Question {
  enum class Tag : uint32_t {
    // The location of an op or a block argument.
    Location,
    // The buffer type of a tensor that a foreign op defines, given those of its operands and its terminators'.
    BufferType,
    // The buffer type for a tensor whose origin is not in sight.
    UnknownType,
    // The buffer type for a tensor in the signature of a function.
    BoundaryType,
    // The memory space for a tensor type that nothing else places.
    MemorySpace,
  };

  struct Location_Body {
    uint32_t origin;
  };

  struct BufferType_Body {
    uint32_t origin;
    Place value;
    Span<OperandType> operands;
  };

  struct UnknownType_Body {
    uint32_t tensor;
    uint32_t space;
  };

  struct BoundaryType_Body {
    uint32_t origin;
    uint32_t tensor;
    uint32_t space;
  };

  struct MemorySpace_Body {
    uint32_t tensor;
  };

  Tag tag;
  union {
    Location_Body location;
    BufferType_Body buffer_type;
    UnknownType_Body unknown_type;
    BoundaryType_Body boundary_type;
    MemorySpace_Body memory_space;
  };

  static Question Location(const uint32_t &origin) {
    Question result;
    ::new (&result.location.origin) (uint32_t)(origin);
    result.tag = Tag::Location;
    return result;
  }

  bool IsLocation() const {
    return tag == Tag::Location;
  }

  static Question BufferType(const uint32_t &origin,
                             const Place &value,
                             const Span<OperandType> &operands) {
    Question result;
    ::new (&result.buffer_type.origin) (uint32_t)(origin);
    ::new (&result.buffer_type.value) (Place)(value);
    ::new (&result.buffer_type.operands) (Span<OperandType>)(operands);
    result.tag = Tag::BufferType;
    return result;
  }

  bool IsBufferType() const {
    return tag == Tag::BufferType;
  }

  static Question UnknownType(const uint32_t &tensor,
                              const uint32_t &space) {
    Question result;
    ::new (&result.unknown_type.tensor) (uint32_t)(tensor);
    ::new (&result.unknown_type.space) (uint32_t)(space);
    result.tag = Tag::UnknownType;
    return result;
  }

  bool IsUnknownType() const {
    return tag == Tag::UnknownType;
  }

  static Question BoundaryType(const uint32_t &origin,
                               const uint32_t &tensor,
                               const uint32_t &space) {
    Question result;
    ::new (&result.boundary_type.origin) (uint32_t)(origin);
    ::new (&result.boundary_type.tensor) (uint32_t)(tensor);
    ::new (&result.boundary_type.space) (uint32_t)(space);
    result.tag = Tag::BoundaryType;
    return result;
  }

  bool IsBoundaryType() const {
    return tag == Tag::BoundaryType;
  }

  static Question MemorySpace(const uint32_t &tensor) {
    Question result;
    ::new (&result.memory_space.tensor) (uint32_t)(tensor);
    result.tag = Tag::MemorySpace;
    return result;
  }

  bool IsMemorySpace() const {
    return tag == Tag::MemorySpace;
  }
};

// A line of a message.
struct Line {
  // What it points at.
  uint32_t origin;
  // What it says.
  Text text;
};

// What a pass has made.
struct Output {
  // The root, in the form of `Request::ops`. An op has the origin of the op that it is, or was made for.
  Span<uint32_t> ops;
  // The report, if one was asked for.
  Text report;
  // How many buffers were allocated.
  uint64_t allocations;
  // How many tensor operands use their own buffers.
  uint64_t in_place;
  // How many do not.
  uint64_t out_of_place;
};

// The host's functions. They are called one at a time, from any thread, each with `context`.
struct Host {
  // The host's own.
  void *context;
  // What an item is.
  Item (*describe)(void *context, uint32_t item);
  // Makes an item, and gives its number; `NONE` if it is not valid.
  uint32_t (*define)(void *context, const Item *item);
  // The item that answers a question, or `NONE`.
  uint32_t (*answer)(void *context, const Question *question);
  // Shows a message. The lines after the first are notes.
  void (*diagnose)(void *context, Severity severity, Span<Line> lines);
  // Takes the output.
  void (*deliver)(void *context, const Output *output);
};

extern "C" {

// Every pass. The list is never freed, so ask once.
Span<PassInfo> tenbuf_host_passes();

// What tenbuf knows of the op called `name`.
//
// # Safety
// `name` is a valid span.
Knowledge tenbuf_host_knowledge(Text name);

// Runs a pass on valid IR. It delivers the output and returns true, or reports an error and returns false.
//
// # Safety
// The spans of `request`, and those that `host` returns, are valid. The functions of `host` do as they are described.
bool tenbuf_host_run(const Request *request, const Host *host);

}  // extern "C"

}  // namespace abi
}  // namespace tenbuf

#endif  // TENBUF_HOST_H
