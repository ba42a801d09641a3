#include "Exchange.h"
#include "Transfer.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/Bufferize.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace tenbuf::detail {
namespace {

/// One call of tenbuf, and the functions that it calls back.
class Exchange {
public:
  /// `rewrites` says whether tensors become buffers in it.
  Exchange(Operation *root, const Job &job, bool rewrites)
      : root(root), job(job), options(*job.bufferization), items(root->getContext(), rewrites ? &options : nullptr) {
    Inquiry inquiry(root, options);
    exported = exportOps(root, items, inquiry, job.hasHooks ? &options.opFilter : nullptr);
    facts = std::move(inquiry.facts);
    needsHostModels = rewrites && (inquiry.hasForeignTensorOps || items.hasTensorLikeTypes());
  }

  LogicalResult run(abi::Stage stage) {
    abi::Request request{};
    request.pass = toText(job.pass);
    request.options = toText(job.options);
    request.stage = stage;
    request.ops = toSpan(exported.words);
    request.facts = toSpan(facts);
    request.denied = toSpan(exported.denied);
    request.has_type_hooks = job.hasHooks;
    // The first stage knows why there are copies, and the second where the buffers are.
    request.explains = job.explains && stage != abi::Stage::OnBuffers;
    bool hasReport = !job.reportPath.empty() && stage != abi::Stage::OnTensors;
    auto format = job.reportPath.ends_with_insensitive(".json") ? abi::ReportFormat::Json : abi::ReportFormat::Html;
    request.report = hasReport ? format : abi::ReportFormat::Nothing;
    request.allows_threads = root->getContext()->isMultithreadingEnabled();
    request.proof = job.proof;

    abi::Host host{};
    host.context = this;
    host.describe = [](void *self, uint32_t item) { return of(self).items.describe(item); };
    host.define = [](void *self, const abi::Item *item) { return of(self).items.define(*item); };
    host.answer = [](void *self, const abi::Question *question) { return of(self).answer(*question); };
    host.diagnose = [](void *self, abi::Severity severity, abi::Span<abi::Line> lines) {
      of(self).diagnose(severity, toArray(lines));
    };
    host.deliver = [](void *self, const abi::Output *output) { of(self).take(*output); };
    if (!abi::tenbuf_host_run(&request, &host) || (hasReport && failed(writeReport())))
      return failure();

    std::vector<Operation *> memoryOps;
    if (failed(importOps(root, output, std::move(exported.origins), items, memoryOps)))
      return failure();
    return job.hasHooks ? applyMemoryHooks(memoryOps, options) : success();
  }

  /// Whether ops will be left for the host's models to rewrite.
  bool needsHostModels;

private:
  static Exchange &of(void *self) { return *static_cast<Exchange *>(self); }

  Location locationOf(uint32_t origin) { return origin == NONE ? root->getLoc() : exported.origins[origin].location; }

  void diagnose(abi::Severity severity, ArrayRef<abi::Line> lines) {
    Location location = locationOf(lines.front().origin);
    InFlightDiagnostic diagnostic = severity == abi::Severity::Error     ? emitError(location)
                                    : severity == abi::Severity::Warning ? emitWarning(location)
                                                                         : emitRemark(location);
    // A `Twine` is copied, where a `StringRef` may not be.
    diagnostic << Twine(toString(lines.front().text));
    for (const abi::Line &line : lines.drop_front())
      diagnostic.attachNote(locationOf(line.origin)) << Twine(toString(line.text));
  }

  void take(const abi::Output &made) {
    output = toArray(made.ops).vec();
    report = toString(made.report).str();
    if (job.statistics) {
      job.statistics->numBufferAlloc += int64_t(made.allocations);
      job.statistics->numTensorInPlace += int64_t(made.in_place);
      job.statistics->numTensorOutOfPlace += int64_t(made.out_of_place);
    }
  }

  LogicalResult writeReport() {
    llvm::Error error = llvm::writeToOutput(job.reportPath, [&](raw_ostream &stream) {
      stream << report;
      return llvm::Error::success();
    });
    if (error)
      return emitError(root->getLoc()) << "cannot write the report: " << llvm::toString(std::move(error));
    return success();
  }

  uint32_t answer(const abi::Question &question) {
    switch (question.tag) {
    case abi::Question::Tag::Location:
      return items.number(LocationAttr(locationOf(question.location.origin)));
    case abi::Question::Tag::BufferType:
      return items.number(bufferType(question.buffer_type));
    case abi::Question::Tag::UnknownType: {
      auto tensor = cast<TensorType>(items.type(question.unknown_type.tensor));
      return items.number(
          options.unknownTypeConverterFn(tensor, items.attribute(question.unknown_type.space), options));
    }
    case abi::Question::Tag::BoundaryType: {
      auto [origin, tensor, space] = question.boundary_type;
      auto function = dyn_cast_if_present<func::FuncOp>(exported.origins[origin].op);
      auto type = cast<bufferization::TensorLikeType>(items.type(tensor));
      return function
                 ? items.number(options.functionArgTypeConverterFn(type, items.attribute(space), function, options))
                 : NONE;
    }
    case abi::Question::Tag::MemorySpace: {
      auto tensor = cast<TensorType>(items.type(question.memory_space.tensor));
      return items.number(options.defaultMemorySpaceFn(tensor).value_or(nullptr));
    }
    }
    llvm_unreachable("there is no other question");
  }

  /// A tensor, in no function, whose buffer has the type `buffer`.
  Value tensorWithBuffer(Type tensor, Type buffer) {
    Value &known = standIns[{tensor, buffer}];
    if (!known) {
      OpBuilder builder(root->getContext());
      builder.setInsertionPointToEnd(&scratch);
      Value source = UnrealizedConversionCastOp::create(builder, root->getLoc(), buffer, ValueRange()).getResult(0);
      known = bufferization::ToTensorOp::create(builder, root->getLoc(), tensor, source);
    }
    return known;
  }

  /// Asks the op's model, while its operands look as they will when it is rewritten.
  Type bufferType(const abi::Question::BufferType_Body &question) {
    SmallVector<std::pair<OpOperand *, Value>> swapped;
    for (const abi::OperandType &given : toArray(question.operands)) {
      OpOperand &operand = exported.origins[given.origin].op->getOpOperand(given.position);
      swapped.emplace_back(&operand, operand.get());
      operand.set(tensorWithBuffer(operand.get().getType(), items.type(given.buffer)));
    }
    Operation *op = exported.origins[question.origin].op;
    const abi::Place &place = question.value;
    Value value = place.IsResult() ? Value(op->getResult(place.result.position))
                                   : op->getRegion(place.argument.region).getArgument(place.argument.position);
    FailureOr<bufferization::BufferLikeType> type = bufferization::getBufferType(value, options, *job.state);
    for (auto [operand, original] : swapped)
      operand->set(original);
    return succeeded(type) ? Type(*type) : Type();
  }

  Operation *root;
  const Job &job;
  const OneShotBufferizationOptions &options;
  Items items;
  Exported exported;
  Facts facts;
  std::vector<uint32_t> output;
  std::string report;
  Block scratch;
  DenseMap<std::pair<Type, Type>, Value> standIns;
};

} // namespace

LogicalResult runJob(Operation *root, const Job &job) {
  bool isPipeline = job.pass == pipelinePass;
  Exchange first(root, job, /*rewrites=*/isPipeline || job.pass == oneShotPass);
  bool needsHostModels = first.needsHostModels && !job.bufferization->testAnalysisOnly;
  if (failed(first.run(isPipeline && needsHostModels ? abi::Stage::OnTensors : abi::Stage::Whole)))
    return failure();
  // There may be new globals.
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!op->hasTrait<OpTrait::SymbolTable>())
      return WalkResult::skip();
    job.state->getSymbolTables().invalidateSymbolTable(op);
    return WalkResult::advance();
  });
  if (!needsHostModels)
    return success();
  if (failed(rewriteForeignOps(root, *job.bufferization, *job.state)))
    return failure();
  return isPipeline ? Exchange(root, job, /*rewrites=*/false).run(abi::Stage::OnBuffers) : success();
}

} // namespace tenbuf::detail
