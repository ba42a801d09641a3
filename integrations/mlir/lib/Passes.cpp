// Each pass of tenbuf as a pass of MLIR. The names, the options and their help all come from tenbuf.

#include "tenbuf/Passes.h"
#include "Exchange.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Pass/Pass.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

namespace tenbuf::detail {
namespace {

constexpr StringLiteral prefix = "tenbuf-";

ArrayRef<abi::PassInfo> allPasses() {
  static const ArrayRef<abi::PassInfo> passes = toArray(abi::tenbuf_host_passes());
  return passes;
}

class TenbufPass : public PassWrapper<TenbufPass, OperationPass<>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TenbufPass)

  explicit TenbufPass(const abi::PassInfo &info) : info(info), argument((prefix + toString(info.name)).str()) {
    for (const abi::OptionInfo &option : toArray(info.options)) {
      StringRef name = toString(option.name);
      StringRef initial = toString(option.initial);
      llvm::cl::desc help(toString(option.help));
      if (option.kind == abi::OptionKind::Flag)
        flags.try_emplace(name, *this, name, help, llvm::cl::init(initial == "true"));
      else if (option.kind == abi::OptionKind::Word)
        words.try_emplace(name, *this, name, help, llvm::cl::init(initial.str()));
      else
        lists.try_emplace(name, *this, name, help);
    }
  }

  /// The pass manager copies the values of the options.
  TenbufPass(const TenbufPass &other) : TenbufPass(other.info) {}

  StringRef getName() const override { return argument; }
  StringRef getArgument() const override { return argument; }
  StringRef getDescription() const override { return toString(info.summary); }
  void getDependentDialects(DialectRegistry &registry) const override { registerDependentDialects(registry); }

  void runOnOperation() override {
    if (failed(runOn(getOperation())))
      signalPassFailure();
  }

private:
  LogicalResult runOn(Operation *root) {
    StringRef path = reportPath;
    auto hasEnding = [&](StringRef ending) { return path.ends_with_insensitive(ending); };
    if (!path.empty() && llvm::none_of(ArrayRef<StringRef>{".json", ".html", ".htm"}, hasEnding))
      return emitError(root->getLoc()) << "memory-report: '" << path << "' must end in .json or .html";
    OneShotBufferizationOptions options = optionsForModels();
    BufferizationState state;
    Job job;
    job.pass = toString(info.name);
    job.options = spellOptions();
    job.bufferization = &options;
    job.state = &state;
    job.explains = explainCopies;
    job.proof = proveStrictly ? abi::Proof::Strict : prove ? abi::Proof::Lenient : abi::Proof::Off;
    job.reportPath = path;
    return runJob(root, job);
  }

  /// The options that the user has given.
  std::string spellOptions() const {
    std::string text;
    auto add = [&](StringRef name, const Twine &value) { text += (name + "={" + value + "} ").str(); };
    for (const auto &[name, flag] : flags)
      if (flag.hasValue())
        add(name, flag ? "true" : "false");
    for (const auto &[name, word] : words)
      if (word.hasValue())
        add(name, word.getValue());
    for (const auto &[name, list] : lists)
      if (!list.empty())
        add(name, llvm::join(list, ","));
    return text;
  }

  bool flag(StringRef name) const { return flags.count(name) && flags.at(name); }
  StringRef word(StringRef name) const { return words.count(name) ? StringRef(words.at(name)) : StringRef(); }

  /// The same options, for the models of foreign ops.
  OneShotBufferizationOptions optionsForModels() const {
    using bufferization::LayoutMapOption;
    OneShotBufferizationOptions options;
    bool isPipeline = toString(info.name) == pipelinePass;
    options.allowReturnAllocsFromLoops = isPipeline || flag("allow-return-allocs-from-loops");
    options.allowUnknownOps = flag("allow-unknown-ops");
    options.bufferizeFunctionBoundaries = isPipeline || flag("bufferize-function-boundaries");
    options.testAnalysisOnly = flag("test-analysis-only");
    // tenbuf reports a value that is no number.
    (void)word("buffer-alignment").getAsInteger(0, options.bufferAlignment);

    StringRef boundary = word("function-boundary-type-conversion");
    if (isPipeline || boundary == "identity-layout-map")
      options.setFunctionBoundaryTypeConversion(LayoutMapOption::IdentityLayoutMap);
    else if (boundary == "fully-dynamic-layout-map")
      options.setFunctionBoundaryTypeConversion(LayoutMapOption::FullyDynamicLayoutMap);
    if (word("unknown-type-conversion") == "identity-layout-map")
      options.unknownTypeConverterFn = [](TensorType tensor, Attribute space, const auto &) {
        return bufferization::getMemRefTypeWithStaticIdentityLayout(tensor, space);
      };
    if (flag("must-infer-memory-space"))
      options.defaultMemorySpaceFn = [](TensorType) { return std::optional<Attribute>(); };
    if (flag("use-encoding-for-memory-space"))
      options.defaultMemorySpaceFn = [](TensorType tensor) {
        auto ranked = dyn_cast<RankedTensorType>(tensor);
        return std::optional<Attribute>(ranked ? ranked.getEncoding() : nullptr);
      };
    if (word("copy-op") == linalg::CopyOp::getOperationName())
      options.memCpyFn = [](OpBuilder &builder, Location location, Value from, Value to) {
        linalg::CopyOp::create(builder, location, from, to);
        return success();
      };
    if (auto filter = lists.find("dialect-filter"); filter != lists.end())
      for (const std::string &dialect : filter->second)
        options.opFilter.allowDialect(dialect);
    return options;
  }

  const abi::PassInfo &info;
  std::string argument;
  std::map<StringRef, Option<bool>> flags;
  std::map<StringRef, Option<std::string>> words;
  std::map<StringRef, ListOption<std::string>> lists;
  Option<bool> explainCopies{*this, "explain-copies", llvm::cl::desc("Give a remark for each copy, with its cause")};
  Option<std::string> reportPath{*this, "memory-report",
                                 llvm::cl::desc("Describe the buffers in this .html or .json file")};
  Option<bool> prove{*this, "prove", llvm::cl::desc("Prove that the output does what the input does")};
  Option<bool> proveStrictly{*this, "prove-strictly",
                             llvm::cl::desc("The same, and fail where the prover cannot tell")};
};

} // namespace
} // namespace tenbuf::detail

void tenbuf::registerPasses() {
  for (const abi::PassInfo &info : detail::allPasses())
    mlir::registerPass([&info] { return std::make_unique<detail::TenbufPass>(info); });
}

std::unique_ptr<mlir::Pass> tenbuf::createPass(llvm::StringRef name, llvm::StringRef options) {
  for (const abi::PassInfo &info : detail::allPasses()) {
    if (name != (detail::prefix + detail::toString(info.name)).str())
      continue;
    auto pass = std::make_unique<detail::TenbufPass>(info);
    if (failed(pass->initializeOptions(options, [](const llvm::Twine &) { return llvm::failure(); })))
      return nullptr;
    return pass;
  }
  return nullptr;
}

void tenbuf::registerDependentDialects(mlir::DialectRegistry &registry) {
  using namespace mlir;
  registry.insert<affine::AffineDialect, arith::ArithDialect, bufferization::BufferizationDialect,
                  cf::ControlFlowDialect, func::FuncDialect, linalg::LinalgDialect, memref::MemRefDialect,
                  scf::SCFDialect, tensor::TensorDialect, ub::UBDialect>();
}
