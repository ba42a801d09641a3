#include "Items.h"

#include "mlir/AsmParser/AsmParser.h"

namespace tenbuf::detail {

/// Constants up to this size cross, so that shapes, indices and masks can be folded.
constexpr int64_t maxElements = 64;
constexpr size_t maxBytes = 1 << 16;

/// Whether `attribute` holds data that tenbuf has no use for, and that is too large to copy.
static bool isHeavy(Attribute attribute) {
  auto stopAtHeavy = [](Attribute part) {
    bool heavy = isa<DenseResourceElementsAttr>(part);
    if (auto dense = dyn_cast<DenseElementsAttr>(part))
      heavy = isa<TensorType>(dense.getType()) && !dense.isSplat() && dense.getNumElements() > maxElements;
    if (auto string = dyn_cast<StringAttr>(part))
      heavy = string.size() > maxBytes;
    if (auto array = dyn_cast<DenseI8ArrayAttr>(part))
      heavy = array.getRawData().size() > maxBytes;
    return heavy ? WalkResult::interrupt() : WalkResult::advance();
  };
  return attribute.walk(stopAtHeavy).wasInterrupted();
}

/// The command line may have asked to elide constants.
static OpPrintingFlags printingEverything() {
  return OpPrintingFlags().elideLargeElementsAttrs(std::numeric_limits<int64_t>::max());
}

Items::Items(MLIRContext *context, const OneShotBufferizationOptions *rewriting)
    : context(context), rewriting(rewriting), printer(context, printingEverything()) {}

uint32_t Items::add(Entry entry) {
  auto [known, isNew] = numbers.try_emplace(entry.getOpaqueValue(), entries.size());
  if (isNew) {
    entries.push_back(entry);
    auto type = dyn_cast<Type>(entry);
    sawTensorLike |= type && isTensorLike(type) && !isa<TensorType>(type);
  }
  return known->second;
}

uint32_t Items::number(Attribute attribute) { return attribute ? add(attribute) : NONE; }
uint32_t Items::number(Type type) { return type ? add(type) : NONE; }
Attribute Items::attribute(uint32_t number) const {
  return number == NONE ? nullptr : cast<Attribute>(entries[number]);
}
Type Items::type(uint32_t number) const { return cast<Type>(entries[number]); }

template <typename T> abi::Text Items::print(T printable) {
  text.clear();
  llvm::raw_string_ostream stream(text);
  printable.print(stream, printer);
  return toText(text);
}

abi::Item Items::describe(uint32_t number) {
  parts.clear();
  Entry entry = entries[number];
  return isa<Type>(entry) ? describe(cast<Type>(entry)) : describe(cast<Attribute>(entry));
}

abi::Item Items::describe(Attribute attribute) {
  if (auto dictionary = dyn_cast<DictionaryAttr>(attribute)) {
    for (NamedAttribute entry : dictionary)
      parts.insert(parts.end(), {number(entry.getName()), number(entry.getValue())});
    return abi::Item::Dictionary(toSpan(parts));
  }
  if (auto array = dyn_cast<ArrayAttr>(attribute)) {
    for (Attribute element : array)
      parts.push_back(number(element));
    return abi::Item::Array(toSpan(parts));
  }
  if (auto held = dyn_cast<TypeAttr>(attribute))
    return abi::Item::TypeAttribute(number(held.getValue()));
  if (isHeavy(attribute)) {
    auto elements = dyn_cast<ElementsAttr>(attribute);
    return elements ? abi::Item::Weights(number(elements.getShapedType())) : abi::Item::Opaque();
  }
  if (auto string = dyn_cast<StringAttr>(attribute); string && isa<NoneType>(string.getType()))
    return abi::Item::String(toText(string.getValue()));
  return abi::Item::Attribute(print(attribute));
}

abi::Item Items::describe(Type type) {
  if (auto function = dyn_cast<FunctionType>(type)) {
    for (Type part : llvm::concat<const Type>(function.getInputs(), function.getResults()))
      parts.push_back(number(part));
    return abi::Item::Function(function.getNumInputs(), toSpan(parts));
  }
  if (rewriting && !isa<TensorType, BaseMemRefType>(type)) {
    if (isa<bufferization::BufferLikeType>(type))
      return abi::Item::BufferLike();
    if (auto tensor = dyn_cast<bufferization::TensorLikeType>(type)) {
      auto buffer = tensor.getBufferType(*rewriting, [&] { return emitError(UnknownLoc::get(context)); });
      if (succeeded(buffer))
        return abi::Item::TensorLike(number(*buffer));
    }
  }
  return abi::Item::Type(print(type));
}

uint32_t Items::define(const abi::Item &item) {
  switch (item.tag) {
  case abi::Item::Tag::String:
    return number(StringAttr::get(context, toString(item.string.bytes)));
  case abi::Item::Tag::Attribute:
    return number(parseAttribute(toString(item.attribute.text), context));
  case abi::Item::Tag::Type:
    return number(parseType(toString(item.type.text), context));
  case abi::Item::Tag::TypeAttribute:
    return number(TypeAttr::get(type(item.type_attribute.held)));
  case abi::Item::Tag::Dictionary: {
    SmallVector<NamedAttribute> named;
    for (ArrayRef<uint32_t> rest = toArray(item.dictionary.parts); !rest.empty(); rest = rest.drop_front(2))
      named.emplace_back(cast<StringAttr>(attribute(rest[0])), attribute(rest[1]));
    return number(DictionaryAttr::get(context, named));
  }
  case abi::Item::Tag::Array: {
    auto elements = llvm::map_to_vector(toArray(item.array.parts), [&](uint32_t part) { return attribute(part); });
    return number(ArrayAttr::get(context, elements));
  }
  case abi::Item::Tag::Function: {
    auto types = llvm::map_to_vector(toArray(item.function.parts), [&](uint32_t part) { return type(part); });
    ArrayRef<Type> all = types;
    return number(
        FunctionType::get(context, all.take_front(item.function.inputs), all.drop_front(item.function.inputs)));
  }
  default:
    // tenbuf makes none of the others.
    return NONE;
  }
}

} // namespace tenbuf::detail
