// The types and attributes that cross to tenbuf and back, by number.

#ifndef TENBUF_ITEMS_H
#define TENBUF_ITEMS_H

#include "Common.h"

#include "mlir/IR/AsmState.h"

namespace tenbuf::detail {

class Items {
public:
  /// With `rewriting`, a dialect's tensor-like and buffer-like types are described as such.
  Items(MLIRContext *context, const OneShotBufferizationOptions *rewriting);

  /// The number of a null is `NONE`.
  uint32_t number(Attribute attribute);
  uint32_t number(Type type);
  Attribute attribute(uint32_t number) const;
  Type type(uint32_t number) const;

  /// What it returns lasts until the next call.
  abi::Item describe(uint32_t number);
  uint32_t define(const abi::Item &item);

  /// Whether any type so far is a dialect's own tensor-like type.
  bool hasTensorLikeTypes() const { return sawTensorLike; }

private:
  using Entry = PointerUnion<Attribute, Type>;

  uint32_t add(Entry entry);
  abi::Item describe(Attribute attribute);
  abi::Item describe(Type type);
  template <typename T> abi::Text print(T printable);

  MLIRContext *context;
  const OneShotBufferizationOptions *rewriting;
  AsmState printer;
  std::vector<Entry> entries;
  DenseMap<void *, uint32_t> numbers;
  bool sawTensorLike = false;
  std::string text;
  std::vector<uint32_t> parts;
};

} // namespace tenbuf::detail

#endif // TENBUF_ITEMS_H
