// Loops whose loads from memory are known: known KIND SECONDS huge|small. It prints their GB/s, write-allocate included.
#define _GNU_SOURCE
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define KERNEL __attribute__((noinline)) void
#ifndef N
#define N (24 << 20)
#endif
enum { ROW = 3000, SIDE = 160, BLOCK = 8192, LINE = 8, TILE = 256, WIDE = 4096, PER_ROW = 7 };

static int advice;

static void *take(size_t bytes) {
    char *memory = mmap(NULL, bytes + (2 << 20), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) exit(1);
    madvise(memory, bytes + (2 << 20), advice);
    // Arrays at one offset in their pages would share cache sets.
    return memset(memory + 64 * (rand() % 999), 0, bytes);
}

static uint64_t draw(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state >> 33;
}

KERNEL triad(double *a, const double *b, const double *c, long n) {
    for (long i = 0; i < n; i++) a[i] = b[i] + 3.0 * c[i];
}

KERNEL stencil2d(double *a, const double *b, long rows) {
    for (long j = 1; j < rows - 1; j++)
        for (long i = j * ROW + 1; i < (j + 1) * ROW - 1; i++) a[i] = 0.25 * (b[i - 1] + b[i + 1] + b[i - ROW] + b[i + ROW]);
}

KERNEL stencil3d(double *a, const double *b, long planes, long side) {
    for (long k = 1; k < planes - 1; k++)
        for (long j = 1; j < side - 1; j++)
            for (long i = (k * side + j) * side + 1; i < (k * side + j + 1) * side - 1; i++)
                a[i] = (b[i - 1] + b[i + 1] + b[i - side] + b[i + side] + b[i - side * side] + b[i + side * side]) * 0.16;
}

KERNEL sparse(double *y, const double *x, const double *values, const int *columns, const int *starts, long rows) {
    for (long row = 0; row < rows; row++) {
        double sum = 0;
        for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
        y[row] = sum;
    }
}

KERNEL strided(double *sum, const double *b, long n, long stride) {
    double total = 0;
    for (long i = 0; i < n; i += stride) total += b[i];
    *sum = total;
}

// A part of each row at a time.
KERNEL tiled(double *a, const double *b, long rows, long width, long tile) {
    for (long first = 0; first < width; first += tile)
        for (long j = 0; j < rows; j++)
            for (long i = first; i < first + tile; i++) a[j * width + i] += b[j * width + i];
}

KERNEL gathered(double *sum, const double *b, const int *indices, long n) {
    double total = 0;
    for (long i = 0; i < n; i++) total += b[indices[i]];
    *sum = total;
}

KERNEL chased(long *at, const long *next, long steps) {
    long here = *at;
    for (long i = 0; i < steps; i++) here = next[here];
    *at = here;
}

KERNEL computed(double *a, long n) {
    for (long i = 0; i < n; i++)
        for (int k = 0; k < 40; k++) a[i] = a[i] * 0.999 + 0.5;
}

struct data {
    double *a, *b, *c;
    int *indices, *starts;
    long at;
};

static struct data prepare(const char *kind, uint64_t seed) {
    long n = !strcmp(kind, "l2") ? 1 << 13 : !strcmp(kind, "l3") ? 1 << 17 : N;
    struct data it = {.a = take(8 * n), .b = take(8 * n)};
    if (strstr("triad reused sparse l2 l3", kind)) it.c = take(8 * n);
    if (!strcmp(kind, "sparse")) {
        it.indices = take(4L * N), it.starts = take(4L * N / PER_ROW + 4);
        const int offsets[PER_ROW] = {-SIDE * SIDE, -SIDE, -1, 0, 1, SIDE, SIDE * SIDE};
        for (int row = 0; row <= N / PER_ROW; row++) it.starts[row] = row * PER_ROW;
        for (int k = 0; k < N; k++) it.indices[k] = k / PER_ROW + SIDE * SIDE + offsets[k % PER_ROW];
    } else if (!strcmp(kind, "gathered")) {
        it.indices = take(4L * N / LINE);
        for (long i = 0; i < N / LINE; i++) it.indices[i] = draw(&seed) % N;
    } else if (!strcmp(kind, "chased")) {
        // Sattolo's shuffle gives one cycle.
        long *next = (long *)it.b;
        for (long i = 0; i < N; i += LINE) next[i] = i;
        for (long i = N / LINE - 1; i > 0; i--) {
            long other = draw(&seed) % i * LINE, held = next[i * LINE];
            next[i * LINE] = next[other], next[other] = held;
        }
    }
    return it;
}

// Returns the bytes that one pass loads.
static double pass(const char *kind, struct data *it) {
    volatile long side = SIDE, tile = TILE, wide = WIDE, stride = 40 * LINE;
    if (!strcmp(kind, "triad")) return triad(it->a, it->b, it->c, N), 24.0 * N;
    if (!strcmp(kind, "stencil2d")) return stencil2d(it->a, it->b, N / ROW), 16.0 * N;
    if (!strcmp(kind, "stencil3d")) return stencil3d(it->a, it->b, N / SIDE / SIDE, side), 16.0 * N;
    if (!strcmp(kind, "sparse"))
        return sparse(it->a, it->b, it->c, it->indices, it->starts, N / PER_ROW), 12.0 * N + 20.0 * N / PER_ROW;
    if (!strcmp(kind, "tiled")) return tiled(it->a, it->b, N / WIDE, wide, tile), 16.0 * N;
    if (!strcmp(kind, "gathered")) return gathered(it->a, it->b, it->indices, N / LINE), 68.0 * N / LINE;
    if (!strcmp(kind, "chased")) return chased(&it->at, (long *)it->b, 1 << 19), 64.0 * (1 << 19);
    if (!strcmp(kind, "computed")) return computed(it->a + it->at++ % 24 * (N / 24), N / 24), 8.0 * N / 24;
    if (!strcmp(kind, "strided")) {
        // Far from the lines of the last pass, and from their neighbours.
        for (int round = 0; round < 20; round++) strided(it->a, it->b + it->at++ * 14 % 40 * LINE, N - stride, stride);
        return 20 * 64.0 * N / stride;
    }
    if (!strcmp(kind, "reused")) {
        long start = it->at++ % 24 * (N / 24);
        for (long i = start; i < start + N / 24; i += BLOCK)
            for (int round = 0; round < 50; round++) triad(it->a + i, it->b + i, it->c + i, BLOCK);
        return N;
    }
    if (!strstr("l2 l3", kind)) exit(2);
    for (int round = 0; round < 100; round++) triad(it->a, it->b, it->c, kind[1] == '2' ? 1 << 13 : 1 << 17);
    return 0;
}

int main(int count, char **words) {
    if (count != 4) return 2;
    advice = strcmp(words[3], "huge") ? MADV_NOHUGEPAGE : MADV_HUGEPAGE;
    double rate = 0;
#pragma omp parallel reduction(+ : rate)
    {
        struct data data = prepare(words[1], 1 + omp_get_thread_num());
#pragma omp barrier
        double start = omp_get_wtime(), bytes = 0;
        while (omp_get_wtime() - start < atof(words[2])) bytes += pass(words[1], &data);
        rate += bytes / (omp_get_wtime() - start);
    }
    printf("%f\n", rate / 1e9);
}
