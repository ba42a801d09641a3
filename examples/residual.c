// Calls residual.mlir, once it is bufferized and lowered as docs/pytorch.md shows. Nothing here or there allocates.
#include "model.h"

static _Alignas(MODEL_RESIDUAL_WORKSPACE_ALIGNMENT) char workspace[MODEL_RESIDUAL_WORKSPACE_BYTES];
static float ones[8 * 8], cache[4 * 8 * 8], y[8 * 8];

int main(void) {
    for (int i = 0; i < 8 * 8; i++) ones[i] = 1;
    model_residual(ones, ones, cache, 2, y, workspace, sizeof workspace);
    return y[0] == 65 && cache[2 * 64] == 65 ? 0 : 1;
}
