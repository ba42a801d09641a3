#include "Facts.h"

#include "mlir/Dialect/Arith/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Bufferization/IR/AllocationOpInterface.h"
#include "mlir/Dialect/Linalg/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/MLProgram/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Shape/IR/Shape.h"
#include "mlir/Dialect/Shape/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"
#include "mlir/Dialect/SparseTensor/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/Vector/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "tenbuf/Passes.h"

#include <mutex>

namespace tenbuf::detail {

using abi::Fact;
using abi::Quality;

static DialectRegistry upstreamModels() {
  DialectRegistry registry;
  registerDependentDialects(registry);
  registry.insert<ml_program::MLProgramDialect, shape::ShapeDialect, sparse_tensor::SparseTensorDialect,
                  vector::VectorDialect>();
  arith::registerBufferizableOpInterfaceExternalModels(registry);
  linalg::registerBufferizableOpInterfaceExternalModels(registry);
  ml_program::registerBufferizableOpInterfaceExternalModels(registry);
  scf::registerBufferizableOpInterfaceExternalModels(registry);
  shape::registerBufferizableOpInterfaceExternalModels(registry);
  sparse_tensor::registerBufferizableOpInterfaceExternalModels(registry);
  tensor::registerBufferizableOpInterfaceExternalModels(registry);
  vector::registerBufferizableOpInterfaceExternalModels(registry);
  return registry;
}

/// Whether the ops called `name` have the model that they have in a context with MLIR's models and no others.
static bool hasUpstreamModel(OperationName name) {
  static std::mutex mutex;
  // It is never destroyed, since the libraries that it needs may be gone by then.
  static auto *plain = new MLIRContext(upstreamModels(), MLIRContext::Threading::DISABLED);
  std::lock_guard<std::mutex> lock(mutex);
  plain->getOrLoadDialect(name.getDialectNamespace());
  auto *upstream = OperationName(name.getStringRef(), plain).getInterface<BufferizableOpInterface>();
  return upstream && upstream->bufferize == name.getInterface<BufferizableOpInterface>()->bufferize;
}

Inquiry::Kind Inquiry::kindOf(OperationName name) {
  auto [known, isNew] = kinds.try_emplace(name);
  Kind &kind = known->second;
  if (!isNew)
    return kind;
  kind.knowledge = abi::tenbuf_host_knowledge(toText(name.getStringRef()));
  kind.hasOwnModel = name.hasInterface<BufferizableOpInterface>();
  if (kind.hasOwnModel && kind.knowledge == abi::Knowledge::Modelled) {
    // Signatures and block arguments are tenbuf's to rewrite, and so is all that must agree with them.
    bool isStructural = llvm::is_contained({"func", "cf"}, name.getDialectNamespace());
    kind.hasOwnModel = !isStructural && !hasUpstreamModel(name);
  }
  return kind;
}

bool Inquiry::isForeign(Operation *op, bool hasForeignParent) {
  if (!op->isRegistered())
    return false;
  Kind kind = kindOf(op->getName());
  if (kind.knowledge == abi::Knowledge::Nothing)
    return true;
  if (kind.hasOwnModel && bufferization::hasTensorSemantics(op))
    return true;
  if (!hasForeignParent)
    return false;
  // These would count on what their parent is: a yield, or the index of a loop nest.
  bool isExit = op->hasTrait<OpTrait::IsTerminator>() && !op->hasSuccessors();
  bool isPart = kind.knowledge == abi::Knowledge::Declared && op->getDialect() == op->getParentOp()->getDialect();
  return isExit || isPart;
}

void Inquiry::has(Quality quality, bool holds) {
  if (holds)
    facts.push_back(Fact::Has(quality));
}

abi::Place placeOf(Value value, Operation *op) {
  if (auto result = dyn_cast<OpResult>(value)) {
    if (result.getOwner() == op)
      return abi::Place::Result(result.getResultNumber());
    if (result.getOwner() == op->getParentOp())
      return abi::Place::ParentResult(result.getResultNumber());
    return abi::Place::Elsewhere();
  }
  auto argument = cast<BlockArgument>(value);
  if (argument.getOwner()->getParentOp() != op || !argument.getOwner()->isEntryBlock())
    return abi::Place::Elsewhere();
  return abi::Place::Argument(argument.getParentRegion()->getRegionNumber(), argument.getArgNumber());
}

/// Whether `op` says how to free `buffer`, which it allocates, and that is not with `memref.dealloc`.
static bool hasOwnFree(Operation *op, Value buffer) {
  auto allocation = dyn_cast<bufferization::AllocationOpInterface>(op);
  if (!allocation)
    return false;
  Block scratch;
  OpBuilder builder(op->getContext());
  builder.setInsertionPointToEnd(&scratch);
  std::optional<Operation *> free = allocation.buildDealloc(builder, buffer);
  return free && !isa<memref::DeallocOp>(*free);
}

/// Whether nothing of `op` depends on the type of its one result, except that its operands are the dynamic sizes.
static bool takesOnlySizes(Operation *op) {
  auto type = dyn_cast<MemRefType>(op->getResult(0).getType());
  if (!type || op->getNumResults() > 1 || op->getNumRegions() > 0 || op->getNumOperands() != type.getNumDynamicDims())
    return false;
  return llvm::all_of(op->getAttrDictionary(), [](NamedAttribute entry) { return entry.getName() == "alignment"; });
}

/// An effect on anything but a memref among the operands and results is a read or a write of unnamed memory.
static Fact effectFact(Operation *op, const MemoryEffects::EffectInstance &effect) {
  using abi::Touch;
  Touch access = isa<MemoryEffects::Read>(effect.getEffect()) ? Touch::Read : Touch::Write;
  Value value = effect.getValue();
  if (!value || !isMemRef(value.getType()))
    return Fact::Effect(access, abi::Place::Elsewhere());
  if (auto *operand = effect.getEffectValue<OpOperand *>(); operand && operand->getOwner() == op) {
    Touch touch = isa<MemoryEffects::Free>(effect.getEffect()) ? Touch::Free : access;
    return Fact::Effect(touch, abi::Place::Operand(operand->getOperandNumber()));
  }
  if (value.getDefiningOp() != op)
    return Fact::Effect(access, abi::Place::Elsewhere());
  if (!isa<MemoryEffects::Allocate>(effect.getEffect()))
    return Fact::Effect(access, placeOf(value, op));
  bool isOnStack = isa<SideEffects::AutomaticAllocationScopeResource>(effect.getResource());
  return Fact::Effect(isOnStack ? Touch::AllocateOnStack : Touch::Allocate, placeOf(value, op));
}

/// The effects that `op` has by itself, if they are known.
static std::optional<Facts> ownEffects(Operation *op) {
  Facts effects;
  if (auto interface = dyn_cast<MemoryEffectOpInterface>(op)) {
    SmallVector<MemoryEffects::EffectInstance> listed;
    interface.getEffects(listed);
    for (const MemoryEffects::EffectInstance &effect : listed)
      effects.push_back(effectFact(op, effect));
    return effects;
  }
  if (isa<CallOpInterface>(op)) {
    // By the convention of deallocation, a callee borrows its arguments, and its caller owns the results.
    effects.push_back(Fact::Effect(abi::Touch::Write, abi::Place::Elsewhere()));
    for (OpResult result : op->getResults())
      if (isMemRef(result.getType()))
        effects.push_back(Fact::Effect(abi::Touch::Allocate, placeOf(result, op)));
    return effects;
  }
  if (op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() || op->hasTrait<OpTrait::IsTerminator>())
    return effects;
  return std::nullopt;
}

/// The operands from `firstPassed` on go to regions, results or a successor.
void Inquiry::describeEffects(Operation *op, uint32_t firstPassed, bool hasFlow) {
  std::optional<Facts> effects = ownEffects(op);
  if (!effects)
    return;
  llvm::SmallBitVector isExplained(op->getNumOperands());
  for (const Fact &fact : *effects) {
    if (fact.effect.on.IsOperand())
      isExplained.set(fact.effect.on.operand.position);
    if (fact.effect.touch == abi::Touch::Allocate && hasOwnFree(op, op->getResult(fact.effect.on.result.position))) {
      has(Quality::OwnAllocator);
      has(Quality::PlainAllocator, effects->size() == 1 && takesOnlySizes(op));
    }
  }
  auto view = dyn_cast<ViewLikeOpInterface>(op);
  bool isView = view && op->getNumResults() > 0 && view.getViewDest() == op->getResult(0);
  bool takesBuffer = false;
  bool hasUnexplained = false;
  for (OpOperand &operand : op->getOpOperands()) {
    uint32_t position = operand.getOperandNumber();
    if (!isMemRef(operand.get().getType()))
      continue;
    takesBuffer = true;
    if (isView && operand.get() == view.getViewSource())
      facts.push_back(Fact::View(position));
    else if (position < firstPassed && !isExplained[position])
      hasUnexplained = true;
  }
  // Nothing says who owns a buffer that leaves a region this way. Without effects, deallocation refuses the op.
  if (hasUnexplained && op->hasTrait<OpTrait::IsTerminator>())
    return;

  // A token, a pointer or an argument of a region may stand for the buffer.
  auto mayNameBuffer = [](Type type) { return !type.isIntOrIndexOrFloat() && !isa<ShapedType, ComplexType>(type); };
  auto takesBuffers = [](Region &region) {
    return !region.empty() && llvm::any_of(region.getArgumentTypes(), isMemRef);
  };
  bool passesUnseen = !hasFlow && llvm::any_of(op->getRegions(), takesBuffers);
  bool hidesUses =
      hasUnexplained || (takesBuffer && (passesUnseen || llvm::any_of(op->getResultTypes(), mayNameBuffer)));
  bool isRecursive = op->hasTrait<OpTrait::HasRecursiveMemoryEffects>();
  has(Quality::KnownEffects);
  has(Quality::HidesUses, hidesUses);
  has(Quality::RecursiveEffects, isRecursive);
  has(Quality::Pure, effects->empty() && !isRecursive);
  llvm::append_range(facts, *effects);
}

void Inquiry::describe(Operation *op, uint32_t origin) {
  facts.push_back(Fact::About(origin));
  bool takesOrGivesTensors =
      llvm::any_of(op->getOperandTypes(), isTensorLike) || llvm::any_of(op->getResultTypes(), isTensorLike);
  has(Quality::Terminator, op->hasTrait<OpTrait::IsTerminator>());
  has(Quality::ReturnLike, op->hasTrait<OpTrait::ReturnLike>());
  has(Quality::SymbolTable, op->hasTrait<OpTrait::SymbolTable>());
  has(Quality::AllocationScope, op->hasTrait<OpTrait::AutomaticAllocationScope>());
  // tenbuf analyses an isolated op by itself, and would miss what its regions do to its operands.
  has(Quality::Isolated, op->hasTrait<OpTrait::IsIsolatedFromAbove>() && !takesOrGivesTensors);
  // The root is sent without its operands and results, so nothing may be said of them.
  if (op == root && (op->getNumOperands() > 0 || op->getNumResults() > 0))
    return;

  uint32_t firstPassed = op->getNumOperands();
  std::optional<Flow> flow = findFlow(op);
  if (flow) {
    has(Quality::KnownFlow);
    has(Quality::Choice, flow->isChoice);
    for (const Fact &fact : flow->entries)
      firstPassed = std::min(firstPassed, fact.entry.passage.first_operand);
    llvm::append_range(facts, flow->entries);
    exits.insert(flow->exits.begin(), flow->exits.end());
  }
  for (const Fact &fact : exits.lookup(op)) {
    firstPassed = std::min(firstPassed, fact.exit.passage.first_operand);
    facts.push_back(fact);
  }
  if (std::optional<uint32_t> forwarded = findForwarded(op)) {
    has(Quality::Branch);
    facts.push_back(Fact::Forwards(*forwarded));
    firstPassed = *forwarded;
  }
  describeEffects(op, firstPassed, flow.has_value());
  if (auto style = dyn_cast<DestinationStyleOpInterface>(op); style && style.getNumDpsInits() > 0)
    facts.push_back(Fact::Destinations(style.getDpsInits().getBeginOperandIndex(), style.getNumDpsInits()));

  auto model = dyn_cast<BufferizableOpInterface>(op);
  bool isRepetitive = flow ? flow->isLoop : !model && op->getNumRegions() > 0;
  bool isParallel = op->hasTrait<OpTrait::HasParallelRegion>();
  for (unsigned region = 0; model && region < op->getNumRegions(); ++region) {
    isRepetitive |= model.isRepetitiveRegion(region);
    isParallel |= model.isParallelRegion(region);
  }
  has(Quality::Repetitive, isRepetitive || isParallel);
  has(Quality::Parallel, isParallel);
  has(Quality::Bufferizable, model != nullptr);
  if (!model || !(takesOrGivesTensors || model.hasTensorSemantics()))
    return;
  hasForeignTensorOps = true;
  if (!state)
    state.emplace(root, options);
  addTensorFacts(model, *state, facts);
}

} // namespace tenbuf::detail
