// A small dialect, as a compiler for an accelerator might have. Its ops take vectors of `f32`, as tensors or as
// memrefs, and are written in generic form. Nothing in it knows of tenbuf.

#ifndef NPU_H
#define NPU_H

#include "mlir/Dialect/Bufferization/IR/AllocationOpInterface.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace npu {

using namespace mlir;
using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

/// What TableGen would write for each op.
#define NPU_OP(Name, name)                                                                                             \
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Name)                                                                   \
  using Op::Op;                                                                                                        \
  static StringRef getOperationName() { return name; }                                                                 \
  static ArrayRef<StringRef> getAttributeNames() { return {}; }

/// Adds its first operand to its second, the destination.
struct AddOp : Op<AddOp, OpTrait::VariadicResults, OpTrait::NOperands<2>::Impl, DestinationStyleOpInterface::Trait,
                  MemoryEffectOpInterface::Trait> {
  NPU_OP(AddOp, "npu.add")

  MutableOperandRange getDpsInitsMutable() { return {getOperation(), 1, 1}; }

  void getEffects(Effects &effects) {
    if (getOperation()->getNumResults() > 0)
      return;
    for (OpOperand &operand : getOperation()->getOpOperands())
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
    effects.emplace_back(MemoryEffects::Write::get(), &getOperation()->getOpOperand(1));
  }
};

/// The elements of a tensor from `offset` on, as many as its result has.
struct WindowOp : Op<WindowOp, OpTrait::OneResult, OpTrait::OneOperand, MemoryEffectOpInterface::Trait> {
  NPU_OP(WindowOp, "npu.window")

  int64_t getOffset() { return getOperation()->getAttrOfType<IntegerAttr>("offset").getInt(); }
  int64_t getSize() { return cast<ShapedType>(getOperation()->getResult(0).getType()).getDimSize(0); }
  void getEffects(Effects &) {}
};

/// Runs its region once, with its operands as the arguments, and gives what that yields.
struct LaunchOp : Op<LaunchOp, OpTrait::OneRegion, OpTrait::VariadicResults, OpTrait::VariadicOperands,
                     OpTrait::SingleBlock, OpTrait::HasRecursiveMemoryEffects, RegionBranchOpInterface::Trait> {
  NPU_OP(LaunchOp, "npu.launch")

  using RegionBranchOpInterface::Trait<LaunchOp>::getSuccessorRegions;

  OperandRange getEntrySuccessorOperands(RegionSuccessor) { return getOperands(); }

  void getSuccessorRegions(RegionBranchPoint from, SmallVectorImpl<RegionSuccessor> &successors) {
    if (from.isParent())
      successors.emplace_back(&getRegion(), getRegion().getArguments());
    else
      successors.emplace_back(getOperation(), getResults());
  }
};

/// Ends the region of an `npu.launch`.
struct YieldOp
    : Op<YieldOp, OpTrait::ZeroResults, OpTrait::ZeroSuccessors, OpTrait::VariadicOperands, OpTrait::IsTerminator,
         OpTrait::ReturnLike, RegionBranchTerminatorOpInterface::Trait, MemoryEffectOpInterface::Trait> {
  NPU_OP(YieldOp, "npu.yield")

  MutableOperandRange getMutableSuccessorOperands(RegionSuccessor) { return {getOperation()}; }
  void getEffects(Effects &) {}
};

/// Frees what `npu.alloc` has made.
struct FreeOp : Op<FreeOp, OpTrait::ZeroResults, OpTrait::OneOperand, MemoryEffectOpInterface::Trait> {
  NPU_OP(FreeOp, "npu.free")

  void getEffects(Effects &effects) {
    effects.emplace_back(MemoryEffects::Free::get(), &getOperation()->getOpOperand(0));
  }
};

/// Memory of the device, with these dynamic sizes.
struct AllocOp : Op<AllocOp, OpTrait::OneResult, OpTrait::VariadicOperands, MemoryEffectOpInterface::Trait,
                    bufferization::AllocationOpInterface::Trait> {
  NPU_OP(AllocOp, "npu.alloc")

  void getEffects(Effects &effects) {
    effects.emplace_back(MemoryEffects::Allocate::get(), getOperation()->getOpResult(0));
  }

  static std::optional<Operation *> buildDealloc(OpBuilder &builder, Value buffer) {
    return builder.create(buffer.getLoc(), builder.getStringAttr(FreeOp::getOperationName()), buffer);
  }
};

struct NpuDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(NpuDialect)

  explicit NpuDialect(MLIRContext *context) : Dialect(getDialectNamespace(), context, TypeID::get<NpuDialect>()) {
    addOperations<AddOp, WindowOp, LaunchOp, YieldOp, FreeOp, AllocOp>();
  }

  static StringRef getDialectNamespace() { return "npu"; }
};

void registerModels(DialectRegistry &registry);
void registerPasses();

} // namespace npu

#endif // NPU_H
