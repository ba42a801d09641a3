// One pass of tenbuf on one op: out, through the pass, back in, and then the host's own models.

#ifndef TENBUF_EXCHANGE_H
#define TENBUF_EXCHANGE_H

#include "Common.h"

namespace tenbuf::detail {

constexpr StringLiteral oneShotPass = "one-shot-bufferize";
constexpr StringLiteral pipelinePass = "bufferization-pipeline";

struct Job {
  /// The name of the pass without its prefix, and its options.
  StringRef pass;
  std::string options;
  /// What the host's models are given.
  const OneShotBufferizationOptions *bufferization = nullptr;
  BufferizationState *state = nullptr;
  /// Whether `bufferization` has a filter and hooks that `options` cannot spell.
  bool hasHooks = false;
  bool explains = false;
  abi::Proof proof = abi::Proof::Off;
  /// Where to write the report, if anywhere.
  StringRef reportPath;
  bufferization::BufferizationStatistics *statistics = nullptr;
};

LogicalResult runJob(Operation *root, const Job &job);

/// Puts what the hooks of `options` make in the place of each `memref.alloc` and `memref.copy` among `memoryOps`.
LogicalResult applyMemoryHooks(ArrayRef<Operation *> memoryOps, const OneShotBufferizationOptions &options);

/// Lets their own models rewrite the ops that are still on tensors, with every operand in place.
LogicalResult rewriteForeignOps(Operation *root, const OneShotBufferizationOptions &options, BufferizationState &state);

} // namespace tenbuf::detail

#endif // TENBUF_EXCHANGE_H
