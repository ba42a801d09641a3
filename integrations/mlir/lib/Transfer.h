// Ops on their way to tenbuf and back, as the words that `abi::Request::ops` describes.

#ifndef TENBUF_TRANSFER_H
#define TENBUF_TRANSFER_H

#include "Facts.h"
#include "Items.h"

namespace tenbuf::detail {

/// An op or a block argument of the input.
struct Origin {
  /// It is null for an argument.
  Operation *op;
  Location location;
  /// The item that the properties of the op were sent as.
  uint32_t properties;
};

struct Exported {
  std::vector<uint32_t> words;
  std::vector<Origin> origins;
  /// The origins of the ops that the filter denies.
  std::vector<uint32_t> denied;
};

/// Whether `root` is sent as a `builtin.module`, whatever it is.
bool isModuleLike(Operation *root);

/// Writes `root`, and has `inquiry` describe its foreign ops. `filter` may be null.
Exported exportOps(Operation *root, Items &items, Inquiry &inquiry, const bufferization::OpFilter *filter);

/// Turns `root` into what `words` say. An op of the input that is still there stays the same object. The allocations
/// and copies that are new are added to `memoryOps`.
LogicalResult importOps(Operation *root, ArrayRef<uint32_t> words, std::vector<Origin> origins, const Items &items,
                        std::vector<Operation *> &memoryOps);

} // namespace tenbuf::detail

#endif // TENBUF_TRANSFER_H
