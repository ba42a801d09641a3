// Calls residual.mlir, once it is bufferized and lowered as docs/pytorch.md shows.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define MEMREF(rank) struct { float *allocated, *data; int64_t offset, sizes[rank], strides[rank]; }
typedef MEMREF(2) Matrix;
typedef MEMREF(3) Cache;
typedef struct { Matrix y; Cache cache; } Results;

void _mlir_ciface_residual(Results *results, Matrix *x, Matrix *w, Cache *cache, int64_t step);

int main(void) {
    static float ones[8 * 8], rows[4 * 8 * 8];
    for (int i = 0; i < 8 * 8; i++) ones[i] = 1;
    Matrix x = {ones, ones, 0, {8, 8}, {8, 1}};
    Cache cache = {rows, rows, 0, {4, 8, 8}, {64, 8, 1}};

    Results results;
    _mlir_ciface_residual(&results, &x, &x, &cache, 2);
    float y = results.y.data[0], cached = results.cache.data[2 * 64];
    printf("%g %g\n", y, cached);
    free(results.y.allocated);
    free(results.cache.allocated);
    return y == 65 && cached == 65 ? EXIT_SUCCESS : EXIT_FAILURE;
}
