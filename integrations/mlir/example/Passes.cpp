// The compiler's own bufferization pass, and a lowering that says what its ops mean.

#include "tenbuf/Passes.h"
#include "Npu.h"

#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace npu {
namespace {

struct BufferizePass : PassWrapper<BufferizePass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(BufferizePass)

  BufferizePass() = default;
  BufferizePass(const BufferizePass &other) : PassWrapper(other) {}

  StringRef getArgument() const override { return "npu-bufferize"; }
  StringRef getDescription() const override { return "Turn tensors into buffers of the device"; }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<NpuDialect>();
    tenbuf::registerDependentDialects(registry);
  }

  void runOnOperation() override {
    bufferization::OneShotBufferizationOptions options;
    options.bufferizeFunctionBoundaries = true;
    options.allowReturnAllocsFromLoops = true;
    options.setFunctionBoundaryTypeConversion(bufferization::LayoutMapOption::IdentityLayoutMap);
    options.opFilter.denyOperation([](Operation *op) { return op->hasAttr("npu.keep"); });
    Attribute space = IntegerAttr::get(IntegerType::get(&getContext(), 64), memorySpace);
    options.defaultMemorySpaceFn = [space](TensorType) { return space; };
    options.allocationFn = [](OpBuilder &builder, Location location, MemRefType type, ValueRange sizes, unsigned) {
      return builder.create(location, builder.getStringAttr(AllocOp::getOperationName()), sizes, type)->getResult(0);
    };
    options.memCpyFn = [](OpBuilder &builder, Location location, Value from, Value to) {
      linalg::CopyOp::create(builder, location, from, to);
      return success();
    };

    bufferization::BufferizationState state;
    auto *run = usesUpstream ? bufferization::runOneShotModuleBufferize : tenbuf::runOneShotModuleBufferize;
    if (failed(run(getOperation(), options, state, nullptr)))
      signalPassFailure();
  }

  Option<bool> usesUpstream{*this, "upstream", llvm::cl::desc("Use MLIR's analysis")};
  Option<int64_t> memorySpace{*this, "memory-space", llvm::cl::desc("Where the buffers are")};
};

/// What takes the place of the results of `op`, if it is of the dialect and no terminator.
std::optional<SmallVector<Value>> lower(Operation *op, RewriterBase &rewriter) {
  Location location = op->getLoc();
  auto resultsOf = [](Operation *made) { return SmallVector<Value>(made->getResults()); };
  if (isa<AddOp>(op))
    return resultsOf(linalg::AddOp::create(rewriter, location, op->getResultTypes(), op->getOperands(),
                                           ValueRange(op->getOperands().back())));
  if (auto window = dyn_cast<WindowOp>(op)) {
    auto listOf = [&](int64_t number) { return SmallVector<OpFoldResult>{rewriter.getIndexAttr(number)}; };
    return resultsOf(tensor::ExtractSliceOp::create(rewriter, location, window.getOperand(), listOf(window.getOffset()),
                                                    listOf(window.getSize()), listOf(1)));
  }
  if (isa<AllocOp>(op))
    return resultsOf(
        memref::AllocOp::create(rewriter, location, cast<MemRefType>(op->getResult(0).getType()), op->getOperands()));
  if (isa<FreeOp>(op))
    return resultsOf(memref::DeallocOp::create(rewriter, location, op->getOperand(0)));
  if (auto launch = dyn_cast<LaunchOp>(op)) {
    Operation *yield = &launch.getBody()->back();
    rewriter.inlineBlockBefore(launch.getBody(), op, op->getOperands());
    SmallVector<Value> yielded(yield->getOperands());
    rewriter.eraseOp(yield);
    return yielded;
  }
  return std::nullopt;
}

struct LowerPass : PassWrapper<LowerPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerPass)

  StringRef getArgument() const override { return "npu-lower"; }
  StringRef getDescription() const override { return "Put MLIR's ops in the place of the dialect's"; }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<linalg::LinalgDialect, memref::MemRefDialect, tensor::TensorDialect>();
  }

  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](Operation *op) {
      rewriter.setInsertionPoint(op);
      if (std::optional<SmallVector<Value>> values = lower(op, rewriter))
        rewriter.replaceOp(op, *values);
    });
  }
};

} // namespace

void registerPasses() {
  PassRegistration<BufferizePass>();
  PassRegistration<LowerPass>();
}

} // namespace npu
