// The entry point for `--load-pass-plugin`.

#include "tenbuf/Passes.h"

#include "mlir/Tools/Plugins/PassPlugin.h"

extern "C" const char *tenbuf_version();

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Tenbuf", tenbuf_version(), tenbuf::registerPasses};
}
