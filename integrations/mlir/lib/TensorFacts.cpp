// What the `BufferizableOpInterface` and the subset interfaces of a foreign op say about its tensors.

#include "Facts.h"

#include "mlir/Interfaces/SubsetOpInterface.h"

namespace tenbuf::detail {

/// The most pairs of a read and a write that one op is asked about. Any more are taken to conflict.
constexpr size_t maxPairs = 1024;

static void addPairs(BufferizableOpInterface op, ArrayRef<OpOperand *> reads, ArrayRef<OpOperand *> writes,
                     const CautiousState &state, Facts &facts) {
  if (reads.size() * writes.size() > maxPairs)
    return;
  for (OpOperand *read : reads) {
    for (OpOperand *write : writes) {
      if (read == write)
        continue;
      if (op.bufferizesToElementwiseAccess(state, {read, write}))
        facts.push_back(abi::Fact::Elementwise(read->getOperandNumber(), write->getOperandNumber()));
      if (op.isNotConflicting(read, write, state))
        facts.push_back(abi::Fact::Harmless(read->getOperandNumber(), write->getOperandNumber()));
    }
  }
}

/// `bound` as a number or as an operand of `op`, if it is either.
static std::optional<abi::Fact> boundFact(Operation *op, OpFoldResult bound) {
  if (auto number = dyn_cast_if_present<IntegerAttr>(dyn_cast<Attribute>(bound)))
    return abi::Fact::Bound(NONE, number.getInt());
  for (OpOperand &operand : op->getOpOperands())
    if (operand.get() == dyn_cast<Value>(bound))
      return abi::Fact::Bound(operand.getOperandNumber(), 0);
  return std::nullopt;
}

/// Adds the window of an op that only takes a view of it, or only overwrites it with another tensor.
static void addSubset(BufferizableOpInterface model, const CautiousState &state, Facts &facts) {
  Operation *op = model;
  OpOperand *whole = nullptr;
  OpOperand *inserted = nullptr;
  if (auto extraction = dyn_cast<SubsetExtractionOpInterface>(op)) {
    whole = &extraction.getSourceOperand();
  } else if (auto insertion = dyn_cast<SubsetInsertionOpInterface>(op)) {
    whole = &insertion.getDestinationOperand();
    inserted = &insertion.getSourceOperand();
  }
  if (!whole || op->getNumResults() != 1 || (inserted && !isa<RankedTensorType>(inserted->get().getType())))
    return;
  auto type = dyn_cast<RankedTensorType>(whole->get().getType());
  if (!type || model.bufferizesToMemoryWrite(*whole, state) != (inserted != nullptr))
    return;
  if (model.getAliasingValues(*whole, state).getNumAliases() != 1)
    return;
  FailureOr<HyperrectangularSlice> window = cast<SubsetOpInterface>(op).getAccessedHyperrectangularSlice();
  if (failed(window) || int64_t(window->getMixedOffsets().size()) != type.getRank())
    return;

  Facts subset{abi::Fact::Subset(whole->getOperandNumber(), inserted ? inserted->getOperandNumber() : NONE)};
  for (ArrayRef<OpFoldResult> bounds :
       {window->getMixedOffsets(), window->getMixedSizes(), window->getMixedStrides()}) {
    for (OpFoldResult bound : bounds) {
      std::optional<abi::Fact> fact = boundFact(op, bound);
      if (!fact)
        return;
      subset.push_back(*fact);
    }
  }
  llvm::append_range(facts, subset);
}

void addTensorFacts(BufferizableOpInterface op, const CautiousState &state, Facts &facts) {
  SmallVector<OpOperand *> reads;
  SmallVector<OpOperand *> writes;
  llvm::SmallDenseSet<Value> aliasing;
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isTensorLike(operand.get().getType()))
      continue;
    uint32_t position = operand.getOperandNumber();
    bool isRead = op.bufferizesToMemoryRead(operand, state);
    bool isWritten = op.bufferizesToMemoryWrite(operand, state);
    facts.push_back(abi::Fact::Access(position, isRead, isWritten, op.mustBufferizeInPlace(operand, state)));
    for (const bufferization::AliasingValue &alias : op.getAliasingValues(operand, state)) {
      bool isEquivalent = alias.relation == bufferization::BufferRelation::Equivalent;
      facts.push_back(abi::Fact::Alias(position, placeOf(alias.value, op), isEquivalent, alias.isDefinite));
      aliasing.insert(alias.value);
    }
    if (isRead)
      reads.push_back(&operand);
    if (isWritten)
      writes.push_back(&operand);
  }
  addPairs(op, reads, writes, state, facts);
  addSubset(op, state, facts);

  for (OpResult result : op->getResults()) {
    if (!isTensorLike(result.getType()))
      continue;
    // For any other result the question may search the whole function.
    bool isNew = op->getNumRegions() == 0 && !aliasing.contains(result);
    bool isUndefined = isNew && !op.resultBufferizesToMemoryWrite(result, state);
    bool isAllocated = op.bufferizesToAllocation(result);
    facts.push_back(abi::Fact::Defines(placeOf(result, op), isAllocated, op.isWritable(result, state), isUndefined));
  }
  for (Region &region : op->getRegions())
    for (BlockArgument argument : region.getArguments())
      if (isTensorLike(argument.getType()))
        facts.push_back(abi::Fact::Defines(placeOf(argument, op), false, op.isWritable(argument, state), false));
}

} // namespace tenbuf::detail
