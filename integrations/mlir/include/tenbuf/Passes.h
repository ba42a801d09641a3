// tenbuf's passes, for a compiler that is built on MLIR 22.

#ifndef TENBUF_PASSES_H
#define TENBUF_PASSES_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringRef.h"

#include <memory>

namespace mlir {
class DialectRegistry;
class Operation;
class Pass;
namespace bufferization {
class BufferizationState;
struct BufferizationStatistics;
struct OneShotBufferizationOptions;
} // namespace bufferization
} // namespace mlir

namespace tenbuf {

/// Registers each pass of `tenbuf-opt`, with `tenbuf-` before its name.
void registerPasses();

/// The pass called `name`, such as "tenbuf-plan-memory", with `options` as in a pipeline's braces. It is null if there
/// is no such pass or option.
std::unique_ptr<mlir::Pass> createPass(llvm::StringRef name, llvm::StringRef options = {});

/// Adds the dialects whose ops tenbuf may make. Call it from `getDependentDialects` of a pass that calls the next
/// function.
void registerDependentDialects(mlir::DialectRegistry &registry);

/// Takes the place of the function of this name in `mlir::bufferization`.
llvm::LogicalResult runOneShotModuleBufferize(mlir::Operation *moduleOp,
                                              const mlir::bufferization::OneShotBufferizationOptions &options,
                                              mlir::bufferization::BufferizationState &state,
                                              mlir::bufferization::BufferizationStatistics *statistics = nullptr);

} // namespace tenbuf

#endif // TENBUF_PASSES_H
