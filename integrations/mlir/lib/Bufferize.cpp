// One-Shot Bufferize with the options of a C++ caller.

#include "Exchange.h"
#include "tenbuf/Passes.h"

#include "llvm/ADT/StringExtras.h"

namespace tenbuf::detail {

static StringRef heuristicName(OneShotBufferizationOptions::AnalysisHeuristic heuristic) {
  using Heuristic = OneShotBufferizationOptions::AnalysisHeuristic;
  switch (heuristic) {
  case Heuristic::BottomUp:
    return "bottom-up";
  case Heuristic::TopDown:
    return "top-down";
  case Heuristic::BottomUpFromTerminators:
    return "bottom-up-from-terminators";
  case Heuristic::Fuzzer:
    return "fuzzer";
  }
  llvm_unreachable("there is no other heuristic");
}

/// Those of `options` that are no functions, as options of the pass.
static std::string spell(const OneShotBufferizationOptions &options, MLIRContext *context) {
  std::string text;
  auto add = [&](StringRef name, const Twine &value) { text += (name + "={" + value + "} ").str(); };
  auto addFlag = [&](StringRef name, bool value) { add(name, value ? "true" : "false"); };
  addFlag("allow-return-allocs-from-loops", options.allowReturnAllocsFromLoops);
  addFlag("allow-unknown-ops", options.allowUnknownOps);
  addFlag("bufferize-function-boundaries", options.bufferizeFunctionBoundaries);
  addFlag("check-parallel-regions", options.checkParallelRegions);
  addFlag("copy-before-write", options.copyBeforeWrite);
  addFlag("test-analysis-only", options.testAnalysisOnly);
  addFlag("dump-alias-sets", options.testAnalysisOnly && options.dumpAliasSets);
  addFlag("print-conflicts", options.testAnalysisOnly && options.printConflicts);
  add("analysis-fuzzer-seed", Twine(options.analysisFuzzerSeed));
  add("analysis-heuristic", heuristicName(options.analysisHeuristic));
  add("buffer-alignment", Twine(options.bufferAlignment));
  add("no-analysis-func-filter", llvm::join(options.noAnalysisFuncFilter, ","));
  // The hook gives the types of a signature. This says only whether a result then takes the type of what is returned.
  add("function-boundary-type-conversion",
      options.inferFunctionResultLayout ? "infer-layout-map" : "fully-dynamic-layout-map");
  auto plainTensor = RankedTensorType::get({}, Float32Type::get(context));
  addFlag("must-infer-memory-space", !options.defaultMemorySpaceFn(plainTensor).has_value());
  return text;
}

} // namespace tenbuf::detail

llvm::LogicalResult tenbuf::runOneShotModuleBufferize(mlir::Operation *moduleOp,
                                                      const mlir::bufferization::OneShotBufferizationOptions &options,
                                                      mlir::bufferization::BufferizationState &state,
                                                      mlir::bufferization::BufferizationStatistics *statistics) {
  detail::Job job;
  job.pass = detail::oneShotPass;
  job.options = detail::spell(options, moduleOp->getContext());
  job.bufferization = &options;
  job.state = &state;
  job.hasHooks = true;
  job.statistics = statistics;
  return detail::runJob(moduleOp, job);
}
