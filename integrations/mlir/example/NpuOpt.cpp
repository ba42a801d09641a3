// `npu-opt`: MLIR's dialects, the `npu` dialect, and tenbuf's passes beside its own.

#include "Npu.h"
#include "tenbuf/Passes.h"

#include "mlir/InitAllDialects.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  registry.insert<npu::NpuDialect>();
  npu::registerModels(registry);
  npu::registerPasses();
  tenbuf::registerPasses();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "The compiler for an accelerator\n", registry));
}
