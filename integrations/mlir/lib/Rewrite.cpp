// What is left to the host once tenbuf has made its decisions and its copies.

#include "Exchange.h"
#include "Facts.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/Bufferize.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace tenbuf::detail {

/// `buffer`, which a hook has made, as the `wanted` type that its users already have.
static Value castBuffer(OpBuilder &builder, Value buffer, MemRefType wanted) {
  auto given = cast<MemRefType>(buffer.getType());
  if (given.getMemorySpace() != wanted.getMemorySpace()) {
    MemRefType moved = MemRefType::Builder(given).setMemorySpace(wanted.getMemorySpace());
    buffer = memref::MemorySpaceCastOp::create(builder, buffer.getLoc(), moved, buffer);
  }
  if (buffer.getType() != wanted)
    buffer = memref::CastOp::create(builder, buffer.getLoc(), wanted, buffer);
  return buffer;
}

LogicalResult applyMemoryHooks(ArrayRef<Operation *> memoryOps, const OneShotBufferizationOptions &options) {
  for (Operation *op : memoryOps) {
    OpBuilder builder(op);
    if (auto copy = dyn_cast<memref::CopyOp>(op); copy && options.memCpyFn) {
      if (failed(options.createMemCpy(builder, op->getLoc(), copy.getSource(), copy.getTarget())))
        return emitError(op->getLoc(), "the hook for copies has failed");
      op->erase();
    } else if (auto alloc = dyn_cast<memref::AllocOp>(op); alloc && options.allocationFn) {
      // The hook cannot be given the parameters of a layout.
      if (!alloc.getSymbolOperands().empty())
        continue;
      FailureOr<Value> buffer = options.createAlloc(builder, op->getLoc(), alloc.getType(), alloc.getDynamicSizes());
      if (failed(buffer))
        return emitError(op->getLoc(), "the hook for allocations has failed");
      builder.setInsertionPoint(op);
      alloc.getResult().replaceAllUsesWith(castBuffer(builder, *buffer, alloc.getType()));
      op->erase();
    }
  }
  return success();
}

LogicalResult rewriteForeignOps(Operation *root, const OneShotBufferizationOptions &options,
                                BufferizationState &state) {
  OneShotBufferizationOptions inPlace = options;
  inPlace.copyBeforeWrite = false;

  // A model may make copies for reasons of its own. Those of an op with regions are about aliases, and tenbuf has made
  // them.
  std::vector<BufferizableOpInterface> plainOps;
  root->walk([&](BufferizableOpInterface op) {
    bool isConversion = isa<bufferization::ToTensorOp, bufferization::ToBufferOp>(op);
    if (!isConversion && op->getNumRegions() == 0 && inPlace.isOpAllowed(op) && op.hasTensorSemantics())
      plainOps.push_back(op);
  });
  CautiousState analysis(root, inPlace);
  IRRewriter rewriter(root->getContext());
  for (BufferizableOpInterface op : plainOps) {
    rewriter.setInsertionPoint(op);
    if (failed(op.resolveConflicts(rewriter, analysis, state)))
      return failure();
  }
  return bufferization::bufferizeOp(root, inPlace, state);
}

} // namespace tenbuf::detail
