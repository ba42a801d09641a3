// What the interfaces of a foreign op say about control flow.

#include "Facts.h"

#include "mlir/Interfaces/ControlFlowInterfaces.h"

namespace tenbuf::detail {

/// Where `operands` start among those of `op`, if they are its last.
static std::optional<uint32_t> startOfLast(OperandRange operands, Operation *op) {
  uint32_t start = op->getNumOperands() - operands.size();
  if (operands.empty() || operands.getBeginOperandIndex() == start)
    return start;
  return std::nullopt;
}

/// The way that `operands` of `from` take to a `successor` within `op`.
static std::optional<abi::Passage> findPassage(Operation *op, Operation *from, OperandRange operands,
                                               const RegionSuccessor &successor) {
  Region *region = successor.isParent() ? nullptr : successor.getSuccessor();
  ValueRange all = region ? ValueRange(region->getArguments()) : ValueRange(op->getResults());
  ValueRange inputs = successor.getSuccessorInputs();
  std::optional<uint32_t> firstOperand = startOfLast(operands, from);
  if (!firstOperand || inputs.size() != operands.size() || !llvm::equal(inputs, all.take_back(inputs.size())))
    return std::nullopt;
  return abi::Passage{*firstOperand, region ? region->getRegionNumber() : NONE, uint32_t(all.size() - inputs.size())};
}

/// Adds the ways that lead on from `terminator`, and says whether all are known.
static bool addExits(RegionBranchOpInterface op, Operation *terminator, Flow &flow) {
  auto exit = dyn_cast<RegionBranchTerminatorOpInterface>(terminator);
  if (!exit)
    return false;
  SmallVector<RegionSuccessor> successors;
  op.getSuccessorRegions(RegionBranchPoint(exit), successors);
  for (const RegionSuccessor &successor : successors) {
    std::optional<abi::Passage> passage = findPassage(op, terminator, exit.getSuccessorOperands(successor), successor);
    if (!passage)
      return false;
    flow.exits[terminator].push_back(abi::Fact::Exit(*passage));
    flow.isChoice &= successor.isParent();
  }
  return true;
}

std::optional<Flow> findFlow(Operation *op) {
  auto branch = dyn_cast<RegionBranchOpInterface>(op);
  if (!branch)
    return std::nullopt;
  Flow flow;
  SmallVector<RegionSuccessor> successors;
  branch.getSuccessorRegions(RegionBranchPoint::parent(), successors);
  for (const RegionSuccessor &successor : successors) {
    std::optional<abi::Passage> passage = findPassage(op, op, branch.getEntrySuccessorOperands(successor), successor);
    if (!passage)
      return std::nullopt;
    flow.entries.push_back(abi::Fact::Entry(*passage));
  }
  for (Region &region : op->getRegions())
    for (Block &block : region)
      if (block.empty() || (!block.back().hasSuccessors() && !addExits(branch, &block.back(), flow)))
        return std::nullopt;
  flow.isLoop = branch.hasLoop();
  return flow;
}

std::optional<uint32_t> findForwarded(Operation *op) {
  auto branch = dyn_cast<BranchOpInterface>(op);
  if (!branch || op->getNumSuccessors() != 1)
    return std::nullopt;
  SuccessorOperands operands = branch.getSuccessorOperands(0);
  if (operands.getProducedOperandCount() > 0)
    return std::nullopt;
  return startOfLast(operands.getForwardedOperands(), op);
}

} // namespace tenbuf::detail
