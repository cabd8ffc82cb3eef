// Loops whose flops are known: flops KERNEL SECONDS prints the kernel's Gflop/s. Build it with -DREAL=float or double.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef REAL
#define REAL double
#endif
#define KERNEL __attribute__((noinline)) void
#define PARALLEL _Pragma("omp parallel for")

enum { SIDE = 320, ROW = 5120, N = SIDE * SIDE * SIDE, PER_ROW = 16, DEGREE = 40, SMALL = 1 << 17 };
typedef REAL *restrict array;
static REAL coefficients[DEGREE];

KERNEL triad(array a, array b, array c) {
    PARALLEL for (long i = 0; i < N; i++) a[i] = b[i] + 3 * c[i];
}

KERNEL stencil2d(array a, array b) {
    PARALLEL for (long y = 1; y < N / ROW - 1; y++)
        for (long i = y * ROW + 1; i < (y + 1) * ROW - 1; i++) a[i] = (REAL)0.25 * (b[i - 1] + b[i + 1] + b[i - ROW] + b[i + ROW]);
}

KERNEL stencil3d(array a, array b) {
    enum { PLANE = SIDE * SIDE };
    PARALLEL for (long y = SIDE; y < SIDE * (SIDE - 1); y++)
        for (long i = y * SIDE + 1; i < (y + 1) * SIDE - 1; i++)
            a[i] = (REAL)0.4 * b[i] + (REAL)0.1 * (b[i - 1] + b[i + 1] + b[i - SIDE] + b[i + SIDE] + b[i - PLANE] + b[i + PLANE]);
}

KERNEL sparse(array y, array values, array x, const int *restrict columns, const int *restrict starts) {
    PARALLEL for (long row = 0; row < N / PER_ROW; row++) {
        REAL sum = 0;
        for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
        y[row] = sum;
    }
}

// Short enough for a compiler to unroll.
KERNEL polynomial(array a, array b, long count) {
    PARALLEL for (long i = 0; i < count; i++) {
        REAL x = b[i];
        a[i] = ((((((((x + 1) * x + 2) * x + 3) * x + 4) * x + 5) * x + 6) * x + 7) * x + 8) * x + 9;
    }
}

// Its inner loop touches no large array.
KERNEL horner(array a, array b, long count) {
    PARALLEL for (long i = 0; i < count; i++) {
        REAL sum = 0, x = b[i];
        for (int k = 0; k < DEGREE; k++) sum = sum * x + coefficients[k];
        a[i] = sum;
    }
}

// Returns the flops of one pass.
static double pass(const char *kernel, array a, array b, array c, const int *columns, const int *starts) {
    if (!strcmp(kernel, "triad")) return triad(a, b, c), 2.0 * N;
    if (!strcmp(kernel, "stencil2d")) return stencil2d(a, b), 4.0 * (N / ROW - 2) * (ROW - 2);
    if (!strcmp(kernel, "stencil3d")) return stencil3d(a, b), 8.0 * SIDE * (SIDE - 2) * (SIDE - 2);
    if (!strcmp(kernel, "sparse")) return sparse(a, b, c, columns, starts), 2.0 * N;
    if (!strcmp(kernel, "polynomial")) return polynomial(a, b, N), 17.0 * N;
    if (!strcmp(kernel, "cached")) return polynomial(a, b, SMALL), 17.0 * SMALL;
    if (!strcmp(kernel, "horner")) return horner(a, b, N / 4), 2.0 * DEGREE * (N / 4);
    exit(2);
}

static void *filled(long count, size_t bytes) {
    void *all = malloc(count * bytes);
    if (!all) exit(1);
    /* The compiler would turn malloc and memset into calloc, whose pages are all one until they are written. */
    explicit_bzero(all, count * bytes);
    return all;
}

int main(int count, char **words) {
    if (count != 3) return 2;
    const char *kernel = words[1];
    int is_sparse = !strcmp(kernel, "sparse");
    long length = !strcmp(kernel, "cached") ? SMALL : !strcmp(kernel, "horner") ? N / 4 : N, rows = N / PER_ROW;
    REAL *a = filled(is_sparse ? rows : length, sizeof *a), *b = filled(length, sizeof *b);
    REAL *c = filled(is_sparse ? rows + PER_ROW : !strcmp(kernel, "triad") ? N : 1, sizeof *c);
    int *columns = filled(is_sparse ? N : 1, sizeof *columns), *starts = filled(is_sparse ? rows + 1 : 1, sizeof *starts);
    for (long i = 0; i < length; i++) b[i] = 0.5;
    for (int k = 0; k < DEGREE; k++) coefficients[k] = k;
    for (int k = 0; is_sparse && k < N; k++) columns[k] = k / PER_ROW + k % PER_ROW;
    for (int row = 0; is_sparse && row <= rows; row++) starts[row] = row * PER_ROW;
    double start = omp_get_wtime(), flops = 0;
    while (omp_get_wtime() - start < atof(words[2])) flops += pass(kernel, a, b, c, columns, starts);
    printf("%g\n", flops / (omp_get_wtime() - start) / 1e9);
    free(a), free(b), free(c), free(columns), free(starts);
}
