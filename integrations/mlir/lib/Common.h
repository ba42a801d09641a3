// The names that all these files use, and conversions of spans.

#ifndef TENBUF_COMMON_H
#define TENBUF_COMMON_H

#include "tenbuf_host.h"

#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"

namespace tenbuf::detail {

using namespace mlir;
using abi::NONE;
using bufferization::BufferizableOpInterface;
using bufferization::BufferizationState;
using bufferization::OneShotBufferizationOptions;

template <typename T> ArrayRef<T> toArray(abi::Span<T> span) { return {span.data, span.size}; }
template <typename T> abi::Span<T> toSpan(const std::vector<T> &elements) { return {elements.data(), elements.size()}; }
inline StringRef toString(abi::Text text) { return {reinterpret_cast<const char *>(text.data), text.size}; }
inline abi::Text toText(StringRef text) { return {text.bytes_begin(), text.size()}; }

inline bool isTensorLike(Type type) { return isa<TensorType, bufferization::TensorLikeType>(type); }
inline bool isMemRef(Type type) { return isa<BaseMemRefType>(type); }

} // namespace tenbuf::detail

#endif // TENBUF_COMMON_H
