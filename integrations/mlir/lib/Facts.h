// Which ops are foreign to tenbuf, and what their interfaces say.

#ifndef TENBUF_FACTS_H
#define TENBUF_FACTS_H

#include "Common.h"

namespace tenbuf::detail {

using Facts = std::vector<abi::Fact>;

/// The state of an analysis in which any two tensors may share a buffer, and every operand is in place. A model that
/// consults it gives an answer that holds whatever tenbuf decides.
class CautiousState : public bufferization::OneShotAnalysisState {
public:
  using OneShotAnalysisState::OneShotAnalysisState;

  bool areEquivalentBufferizedValues(Value first, Value second) const override { return first == second; }
  bool areAliasingBufferizedValues(Value, Value) const override { return true; }
  bool hasUndefinedContents(OpOperand *) const override { return false; }
  bool isInPlace(OpOperand &) const override { return true; }
};

/// How control passes through the regions of an op.
struct Flow {
  Facts entries;
  DenseMap<Operation *, Facts> exits;
  bool isLoop = false;
  bool isChoice = true;
};

/// The flow of `op`, if its interfaces give all of it, and each edge passes the last operands to the last inputs.
std::optional<Flow> findFlow(Operation *op);

/// Where the operands start that `op` passes to its one successor, if they are its last and fill that block's
/// arguments.
std::optional<uint32_t> findForwarded(Operation *op);

/// Where `value` is, as seen from `op`. It does not look among the operands.
abi::Place placeOf(Value value, Operation *op);

/// Adds what the model of `op` says about its tensors.
void addTensorFacts(BufferizableOpInterface op, const CautiousState &state, Facts &facts);

/// Asks the ops under one root, parents first.
class Inquiry {
public:
  Inquiry(Operation *root, const OneShotBufferizationOptions &options) : root(root), options(options) {}

  bool isForeign(Operation *op, bool hasForeignParent);
  void describe(Operation *op, uint32_t origin);

  Facts facts;
  /// Whether some foreign op has a model, and tensors to rewrite.
  bool hasForeignTensorOps = false;

private:
  /// What is known of the ops of one name.
  struct Kind {
    abi::Knowledge knowledge;
    /// Whether the host has a model for them that is not MLIR's.
    bool hasOwnModel;
  };

  Kind kindOf(OperationName name);
  void has(abi::Quality quality, bool holds = true);
  void describeEffects(Operation *op, uint32_t firstPassed, bool hasFlow);

  Operation *root;
  const OneShotBufferizationOptions &options;
  /// It is made when the first model is asked.
  std::optional<CautiousState> state;
  DenseMap<OperationName, Kind> kinds;
  /// The facts about the terminators of the ops that have been described.
  DenseMap<Operation *, Facts> exits;
};

} // namespace tenbuf::detail

#endif // TENBUF_FACTS_H
