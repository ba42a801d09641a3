// The dialect's models for One-Shot Bufferize, as they would be written for MLIR's.

#include "Npu.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace npu {
namespace {

using namespace bufferization;

/// Puts its buffer in the place of each tensor operand of `op`.
LogicalResult useBuffers(Operation *op, RewriterBase &rewriter, const BufferizationOptions &options,
                         const BufferizationState &state) {
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isa<TensorType>(operand.get().getType()))
      continue;
    FailureOr<Value> buffer = getBuffer(rewriter, operand.get(), options, state);
    if (failed(buffer))
      return failure();
    operand.set(*buffer);
  }
  return success();
}

/// The answers for an op that only passes its operands on.
template <typename Model, typename OpType> struct PassingModel : BufferizableOpInterface::ExternalModel<Model, OpType> {
  bool bufferizesToMemoryRead(Operation *, OpOperand &, const AnalysisState &) const { return false; }
  bool bufferizesToMemoryWrite(Operation *, OpOperand &, const AnalysisState &) const { return false; }
};

struct AddModel : DstBufferizableOpInterfaceExternalModel<AddModel, AddOp> {
  bool bufferizesToElementwiseAccess(Operation *, const AnalysisState &, ArrayRef<OpOperand *>) const { return true; }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter, const BufferizationOptions &options,
                          BufferizationState &state) const {
    if (failed(useBuffers(op, rewriter, options, state)))
      return failure();
    rewriter.create(op->getLoc(), op->getName().getIdentifier(), op->getOperands());
    replaceOpWithBufferizedValues(rewriter, op, op->getOperand(1));
    return success();
  }
};

struct WindowModel : PassingModel<WindowModel, WindowOp> {
  AliasingValueList getAliasingValues(Operation *op, OpOperand &, const AnalysisState &) const {
    return {{op->getResult(0), BufferRelation::Unknown}};
  }

  FailureOr<BufferLikeType> getBufferType(Operation *op, Value, const BufferizationOptions &options,
                                          const BufferizationState &state, SmallVector<Value> &stack) const {
    auto window = cast<WindowOp>(op);
    FailureOr<BufferLikeType> whole = bufferization::getBufferType(window.getOperand(), options, state, stack);
    if (failed(whole))
      return failure();
    return cast<BufferLikeType>(memref::SubViewOp::inferResultType(
        cast<MemRefType>(*whole), ArrayRef(window.getOffset()), ArrayRef(window.getSize()), ArrayRef<int64_t>(1)));
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter, const BufferizationOptions &options,
                          BufferizationState &state) const {
    auto window = cast<WindowOp>(op);
    if (failed(useBuffers(op, rewriter, options, state)))
      return failure();
    replaceOpWithNewBufferizedOp<memref::SubViewOp>(rewriter, op, window.getOperand(), ArrayRef(window.getOffset()),
                                                    ArrayRef(window.getSize()), ArrayRef<int64_t>(1));
    return success();
  }
};

/// The region works on the buffers of the operands.
struct LaunchModel : PassingModel<LaunchModel, LaunchOp> {
  AliasingValueList getAliasingValues(Operation *op, OpOperand &operand, const AnalysisState &) const {
    return {{op->getRegion(0).getArgument(operand.getOperandNumber()), BufferRelation::Equivalent}};
  }

  /// The operand that becomes `value`.
  static OpOperand &sourceOf(Operation *op, Value value) {
    if (auto argument = dyn_cast<BlockArgument>(value))
      return op->getOpOperand(argument.getArgNumber());
    return cast<LaunchOp>(op).getBody()->back().getOpOperand(cast<OpResult>(value).getResultNumber());
  }

  AliasingOpOperandList getAliasingOpOperands(Operation *op, Value value, const AnalysisState &) const {
    return {{&sourceOf(op, value), BufferRelation::Equivalent}};
  }

  bool isWritable(Operation *, Value, const AnalysisState &) const { return true; }

  FailureOr<BufferLikeType> getBufferType(Operation *op, Value value, const BufferizationOptions &options,
                                          const BufferizationState &state, SmallVector<Value> &stack) const {
    Value source = sourceOf(op, value).get();
    if (auto buffer = dyn_cast<BufferLikeType>(source.getType()))
      return buffer;
    return bufferization::getBufferType(source, options, state, stack);
  }

  /// The ops of the region have been rewritten.
  LogicalResult bufferize(Operation *op, RewriterBase &rewriter, const BufferizationOptions &options,
                          BufferizationState &state) const {
    if (failed(useBuffers(op, rewriter, options, state)))
      return failure();
    Block *body = cast<LaunchOp>(op).getBody();
    OperationState made(op->getLoc(), op->getName());
    made.addOperands(op->getOperands());
    made.addTypes(body->back().getOperandTypes());
    made.addRegion()->takeBody(op->getRegion(0));
    Operation *launch = rewriter.create(made);

    rewriter.setInsertionPointToStart(body);
    for (auto [argument, buffer] : llvm::zip_equal(body->getArguments(), launch->getOperands())) {
      if (!isa<TensorType>(argument.getType()))
        continue;
      auto tensor = ToTensorOp::create(rewriter, argument.getLoc(), argument.getType(), argument);
      rewriter.replaceAllUsesExcept(argument, tensor, tensor);
      argument.setType(buffer.getType());
    }
    replaceOpWithBufferizedValues(rewriter, op, launch->getResults());
    return success();
  }
};

struct YieldModel : PassingModel<YieldModel, YieldOp> {
  bool bufferizesToMemoryRead(Operation *, OpOperand &, const AnalysisState &) const { return true; }
  bool mustBufferizeInPlace(Operation *, OpOperand &, const AnalysisState &) const { return true; }

  AliasingValueList getAliasingValues(Operation *op, OpOperand &operand, const AnalysisState &) const {
    return {{op->getParentOp()->getResult(operand.getOperandNumber()), BufferRelation::Equivalent}};
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter, const BufferizationOptions &options,
                          BufferizationState &state) const {
    return useBuffers(op, rewriter, options, state);
  }
};

} // namespace

void registerModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, NpuDialect *) {
    AddOp::attachInterface<AddModel>(*context);
    WindowOp::attachInterface<WindowModel>(*context);
    LaunchOp::attachInterface<LaunchModel>(*context);
    YieldOp::attachInterface<YieldModel>(*context);
  });
}

} // namespace npu
