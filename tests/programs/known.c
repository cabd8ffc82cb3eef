// Loops whose loads from memory are known: known KIND SECONDS huge|small. It prints their GB/s, write-allocate included.
// All threads share each pass, so that the truth holds for any number of them.
#define _GNU_SOURCE
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define KERNEL __attribute__((noinline)) void
#ifndef N
#define N (48L << 20)
#endif
enum { ROW = 3072, SIDE = 128, BLOCK = 8192, LINE = 8, TILE = 256, WIDE = 4096, PER_ROW = 8, ARRAYS = 30, PARTS = 64 };
// Room for a stencil's neighbours on both sides of an array.
enum { MARGIN = 8 * SIDE * SIDE + 8 };

static int advice;
static double *a, *b, *c, *many[ARRAYS], sums[PARTS];
static int *indices, *starts;
static long passes, places[PARTS];

static void *take(size_t bytes) {
    char *memory = mmap(NULL, bytes + (2 << 20), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) exit(1);
    madvise(memory, bytes + (2 << 20), advice);
    memset(memory, 0, bytes + (2 << 20));
    // Arrays at one offset in their pages would share cache sets.
    return memory + 64 * (MARGIN / 64 + 1 + rand() % 999);
}

static uint64_t draw(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state >> 33;
}

KERNEL triad(double *to, const double *x, const double *y, long n) {
    for (long i = 0; i < n; i++) to[i] = x[i] + 3.0 * y[i];
}

KERNEL backward(double *to, const double *x, long n) {
    for (long i = n - 1; i >= 0; i--) to[i] += x[i];
}

KERNEL stencil2d(double *to, const double *x, long n) {
    for (long i = 0; i < n; i++) to[i] = 0.25 * (x[i - 1] + x[i + 1] + x[i - ROW] + x[i + ROW]);
}

KERNEL stencil3d(double *to, const double *x, long n, long side) {
    for (long row = 0; row < n; row += side)
        for (long i = row + 1; i < row + side - 1; i++)
            to[i] = (x[i - 1] + x[i + 1] + x[i - side] + x[i + side] + x[i - side * side] + x[i + side * side]) * 0.16;
}

// With -ffast-math and AVX2, compilers use gathers here.
KERNEL sparse(long first, long rows) {
    for (long row = first; row < first + rows; row++) {
        double sum = 0;
        for (int k = starts[row]; k < starts[row + 1]; k++) sum += c[k] * b[indices[k]];
        a[row] = sum;
    }
}

KERNEL many_arrays(long first, long n) {
    for (long i = first; i < first + n; i++) {
        double sum = 0;
        for (int array = 1; array < ARRAYS; array++) sum += many[array][i];
        many[0][i] = sum;
    }
}

KERNEL add_four(double *to, const double *x) {
    for (int i = 0; i < 4; i++) to[i] += x[i];
}

KERNEL calls(double *to, const double *x, long n) {
    static void (*volatile each)(double *, const double *) = add_four;
    for (long i = 0; i < n; i += 4) each(to + i, x + i);
}

KERNEL jumps(double *to, const double *x, long n) {
    for (long i = 0; i < n; i++) switch ((i >> 6) % 7) {
        case 0: to[i] += x[i]; break;
        case 1: to[i] -= x[i]; break;
        case 2: to[i] *= x[i]; break;
        case 3: to[i] = 2 * x[i]; break;
        case 4: to[i] = -x[i]; break;
        case 5: to[i] += 3 * x[i]; break;
        default: to[i] = x[i] * x[i];
        }
}

KERNEL strided(double *sum, const double *x, long n, long stride) {
    double total = 0;
    for (long i = 0; i < n; i += stride) total += x[i];
    *sum = total;
}

// A part of each row at a time.
KERNEL tiled(double *to, const double *x, long rows, long width, long tile) {
    for (long first = 0; first < width; first += tile)
        for (long j = 0; j < rows; j++)
            for (long i = first; i < first + tile; i++) to[j * width + i] += x[j * width + i];
}

KERNEL random_reads(double *sum, uint64_t state, long n) {
    double total = 0;
    for (long i = 0; i < n; i++) total += b[draw(&state) * N >> 31];
    *sum = total;
}

KERNEL chased(long *at, const long *next, long steps) {
    long here = *at;
    for (long i = 0; i < steps; i++) here = next[here];
    *at = here;
}

KERNEL copy_rows(double *to, const double *from, long n) {
    volatile size_t bytes = 8 * BLOCK;
    for (long i = 0; i < n; i += BLOCK) memcpy(to + i, from + i, bytes);
}

KERNEL computed(double *to, long n) {
    for (long i = 0; i < n; i++)
        for (int k = 0; k < 20; k++) to[i] = 1 / (to[i] + 1);
}

KERNEL faults(long bytes) {
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) exit(1);
    madvise(memory, bytes, advice);
    for (long i = 0; i < bytes; i += 4096) memory[i] = 1;
    munmap(memory, bytes);
}

static int is_one_of(const char *kind, const char *list) {
    char word[32];
    snprintf(word, sizeof word, " %s ", kind);
    return strstr(list, word) != NULL;
}

static void prepare(const char *kind) {
    long n = !strcmp(kind, "l2") ? 1 << 13 : !strcmp(kind, "l3") ? 1 << 17 : N;
    if (!strcmp(kind, "faults")) return;
    if (!strcmp(kind, "arrays")) {
        for (int array = 0; array < ARRAYS; array++) many[array] = take(N / 2);
        return;
    }
    int is_sparse = !strcmp(kind, "sparse");
    b = take(is_sparse ? n : 8 * n);
    if (!is_one_of(kind, " field32 field64 strided random chased computed ")) a = take(is_sparse ? n : 8 * n);
    if (is_one_of(kind, " triad dynamic reused sparse l2 l3 ")) c = take(8 * n);
    if (is_sparse) {
        indices = take(4 * N), starts = take(4 * N / PER_ROW + 4);
        const int offsets[PER_ROW] = {-SIDE * SIDE, -SIDE, -1, 0, 1, 2, SIDE, SIDE * SIDE};
        for (int row = 0; row <= N / PER_ROW; row++) starts[row] = row * PER_ROW;
        for (int k = 0; k < N; k++) indices[k] = k / PER_ROW + offsets[k % PER_ROW];
    } else if (!strcmp(kind, "chased")) {
        // A linear congruence of full period gives one cycle. Its modulus is a power of two, so it uses two thirds of the array.
        for (long line = 0; line < N / 12; line++) ((long *)b)[line * LINE] = (line * 1664525 + 1013904223) % (N / 12) * LINE;
        for (long part = 0; part < PARTS; part++) places[part] = part * 4099 * LINE;
    }
}

// Returns the bytes that one of so many parts of a pass loads.
static double run_part(const char *kind, long part, long parts) {
    volatile long side = SIDE, tile = TILE, wide = WIDE, stride = 40 * LINE;
    long n = N / parts, i = part * n;
    if (is_one_of(kind, " triad dynamic ")) return triad(a + i, b + i, c + i, n), 24.0 * n;
    if (!strcmp(kind, "backward")) return backward(a + N - i - n, b + N - i - n, n), 16.0 * n;
    if (!strcmp(kind, "stencil2d")) return stencil2d(a + i, b + i, n), 16.0 * n;
    if (!strcmp(kind, "stencil3d")) return stencil3d(a + i, b + i, n, side), 16.0 * n;
    if (!strcmp(kind, "sparse")) return sparse(i / PER_ROW, n / PER_ROW), 12.0 * n + 20.0 * n / PER_ROW;
    if (!strcmp(kind, "arrays")) return many_arrays(i / 16, n / 16), 8.0 * ARRAYS * n / 16;
    if (!strcmp(kind, "calls")) return calls(a + i, b + i, n), 16.0 * n;
    if (!strcmp(kind, "jumps")) return jumps(a + i, b + i, n), 16.0 * n;
    if (!strcmp(kind, "field32")) return strided(sums + part, b + i, n, 4), 8.0 * n;
    if (!strcmp(kind, "field64")) return strided(sums + part, b + i, n, LINE), 8.0 * n;
    if (!strcmp(kind, "tiled")) return tiled(a + i, b + i, n / WIDE, wide, tile), 16.0 * n;
    if (!strcmp(kind, "memcpy")) return copy_rows(a + i, b + i, n), 8.0 * n;
    // These bytes are what the kernel clears, and no loads.
    if (!strcmp(kind, "faults")) return faults(8 * n), 8.0 * n;
    // The cache serves a few of these.
    if (!strcmp(kind, "random")) return random_reads(sums + part, passes * PARTS + part, n / LINE), 8.0 * n;
    if (!strcmp(kind, "chased")) return chased(places + part, (long *)b, 1 << 13), 64.0 * (1 << 13);
    if (!strcmp(kind, "computed")) return computed(b + i + passes % 48 * (n / 48), n / 48), 8.0 * n / 48;
    // Far from the lines of the last pass, and from their neighbours.
    if (!strcmp(kind, "strided")) return strided(sums + part, b + i + passes * 17 % 40 * LINE, n, stride), 64.0 * n / stride;
    if (!strcmp(kind, "reused")) {
        long start = i + passes % 24 * (n / 24);
        for (long block = start; block < start + n / 24; block += BLOCK)
            for (int round = 0; round < 50; round++) triad(a + block, b + block, c + block, BLOCK);
        return n;
    }
    if (!is_one_of(kind, " l2 l3 ")) exit(2);
    n = (kind[1] == '2' ? 1 << 13 : 1 << 17) / parts, i = part * n;
    return triad(a + i, b + i, c + i, n), 0;
}

int main(int count, char **words) {
    if (count != 4) return 2;
    const char *kind = words[1];
    advice = strcmp(words[3], "huge") ? MADV_NOHUGEPAGE : MADV_HUGEPAGE;
    prepare(kind);
    int is_dynamic = !strcmp(kind, "dynamic"), is_small = is_one_of(kind, " l2 l3 ");
    long parts = is_dynamic ? 64 * PARTS : is_small ? omp_get_max_threads() : PARTS;
    omp_set_schedule(is_dynamic ? omp_sched_dynamic : omp_sched_static, is_dynamic);
    double start = omp_get_wtime(), bytes = 0;
    for (; omp_get_wtime() - start < atof(words[2]); passes++) {
#pragma omp parallel for schedule(runtime) reduction(+ : bytes)
        for (long part = 0; part < parts; part++)
            for (int round = 0; round < (is_small ? 500 : 1); round++) bytes += run_part(kind, part, parts);
    }
    printf("%f\n", bytes / (omp_get_wtime() - start) / 1e9);
}
