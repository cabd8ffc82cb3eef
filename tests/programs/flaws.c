// One program for each kind of gain: `flaws KIND flawed|fixed [STEPS]`. Both forms do the same work.
// Build with -O2 -g -fopenmp. A run takes several seconds.
#define _GNU_SOURCE
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define APART __attribute__((noinline))
#ifndef COUNT
#define COUNT (32L << 20)
#endif

static int is_fixed;
static long steps;
static volatile double sink;

static double *doubles(long count) {
    double *array = malloc(count * sizeof(double));
    if (!array) exit(1);
    return array;
}

static double churn(long turns, double x) {
    for (long turn = 0; turn < turns; turn++) x = x * 0.999999 + 0.5;
    return x;
}

// Two loops over one array, or one.

APART static void scale(double *u) {
#pragma omp parallel for simd
    for (long i = 0; i < COUNT; i++) u[i] = 0.5 * u[i];
}

APART static void shift(double *u) {
#pragma omp parallel for simd
    for (long i = 0; i < COUNT; i++) u[i] = u[i] + 1;
}

APART static void scale_and_shift(double *u) {
#pragma omp parallel for simd
    for (long i = 0; i < COUNT; i++) u[i] = 0.5 * u[i] + 1;
}

static void repeated_sweeps(void) {
    double *u = doubles(COUNT);
#pragma omp parallel for
    for (long i = 0; i < COUNT; i++) u[i] = i; // swept
    for (long step = 0; step < 3 * steps; step++) {
        if (is_fixed) {
            scale_and_shift(u);
        } else {
            scale(u);
            shift(u);
        }
    }
    sink = u[7];
}

// One field of large records, or an array of its own.

static struct atom {
    double mass, others[7];
} atoms[COUNT / 2] __attribute__((aligned(64)));

APART static double weigh(const double *first, long stride) {
    double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (long i = 0; i < COUNT / 2; i++) sum += first[i * stride];
    return sum;
}

static void partial_lines(void) {
    long stride = is_fixed ? 1 : 8;
    double *first = is_fixed ? doubles(COUNT / 2) : &atoms[0].mass;
#pragma omp parallel for
    for (long i = 0; i < COUNT / 2; i++) first[i * stride] = 1;
    for (long step = 0; step < 2 * steps; step++) sink = weigh(first, stride);
}

// A triad with regular stores, or non-temporal ones.

APART static void triad(double *a, const double *b, const double *c) {
#pragma omp parallel for simd
    for (long i = 0; i < COUNT; i++) a[i] = b[i] + 3 * c[i];
}

APART static void streaming_triad(double *a, const double *b, const double *c) {
#ifdef __SSE2__
#pragma omp parallel for
    for (long i = 0; i < COUNT; i += 2) _mm_stream_pd(a + i, _mm_load_pd(b + i) + 3 * _mm_load_pd(c + i));
#else
    triad(a, b, c);
#endif
}

static void triads(int is_spread, void (*kernel)(double *, const double *, const double *)) {
    double *a = doubles(COUNT), *b = doubles(COUNT), *c = doubles(COUNT);
#pragma omp parallel for if (is_spread)
    for (long i = 0; i < COUNT; i++) a[i] = 0; // overwritten
#pragma omp parallel for if (is_spread)
    for (long i = 0; i < COUNT; i++) b[i] = c[i] = i;
    for (long step = 0; step < 2 * steps; step++) kernel(a, b, c);
    sink = a[7];
}

static void write_allocate(void) { triads(1, is_fixed ? streaming_triad : triad); }

// One thread touches all pages first, or each its own.
static void remote_pages(void) { triads(is_fixed, triad); }

// The same triad on one core, or on all.
static void more_cores(void) {
    if (!is_fixed) omp_set_num_threads(1);
    triads(1, streaming_triad);
}

// A buffer for each step, or one for all.

APART static void fill(double *buffer, long step) {
#pragma omp parallel for
    for (long i = 0; i < COUNT / 4; i++) buffer[i] = sqrt(i + step) / (i + 1);
}

static void page_faults(void) {
    double *kept = doubles(COUNT / 4);
    for (long step = 0; step < 3 * steps; step++) {
        double *buffer = is_fixed ? kept : doubles(COUNT / 4);
        fill(buffer, step);
        sink = buffer[7];
        if (!is_fixed) free(buffer);
    }
    free(kept);
}

// Dependent reads from all over a table, on small pages or on huge ones.

APART static uint64_t look_up(const uint64_t *table, uint64_t key) {
    for (long turn = 0; turn < steps << 19; turn++) key = key * 6364136223846793005 + table[(key >> 32) % (4 * COUNT)];
    return key;
}

static void huge_pages(void) {
    size_t bytes = 4 * COUNT * sizeof(uint64_t);
    uint64_t *table = aligned_alloc(2 << 20, bytes);
    if (!table) exit(1);
    madvise(table, bytes, is_fixed ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
#pragma omp parallel for
    for (long i = 0; i < 4 * COUNT; i++) table[i] = 2 * i + 1; // looked up
#pragma omp parallel
    sink = look_up(table, omp_get_thread_num());
    free(table);
}

// Rows that grow longer, divided in blocks or dealt out.

APART static void rows(void) {
    omp_set_schedule(omp_sched_static, is_fixed);
#pragma omp parallel for schedule(runtime)
    for (long row = 0; row < 1000; row++) sink = churn(row * row / 10, row);
}

static void waiting(void) {
    for (long step = 0; step < steps; step++) rows();
}

// Half of the work on one thread, or all of it divided.

APART static void divided(void) {
#pragma omp parallel for
    for (long row = 0; row < 1000; row++) sink = churn(20000, row);
}

APART static void alone(void) {
    for (long row = 0; row < 1000; row++) sink = churn(20001, row);
}

static void serial(void) {
    for (long step = 0; step < steps; step++) {
        divided();
        is_fixed ? divided() : alone();
    }
}

// All of the work under one lock, or only its result.

APART static void guarded(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
#pragma omp parallel for
    for (long row = 0; row < 1000 * steps; row++) {
        double result = is_fixed ? churn(30000, row) : 0;
        pthread_mutex_lock(&mutex);
        sink += is_fixed ? result : churn(30000, row);
        pthread_mutex_unlock(&mutex);
    }
}

// The threads' counters in one cache line, or each in its own.

static long counters[16 * 1024] __attribute__((aligned(128)));

APART static void count(void) {
#pragma omp parallel
    for (long turn = steps << 22, *own = counters + (is_fixed ? 16 : 1) * omp_get_thread_num(); turn; turn--)
        __atomic_fetch_add(own, 1, __ATOMIC_RELAXED);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"repeated_sweeps", repeated_sweeps}, {"partial_lines", partial_lines}, {"write_allocate", write_allocate},
                 {"remote_pages", remote_pages}, {"more_cores", more_cores}, {"page_faults", page_faults},
                 {"huge_pages", huge_pages}, {"waiting", waiting}, {"serial", serial}, {"lock", guarded}, {"shared_line", count}};
    if (argc < 3) return 2;
    is_fixed = !strcmp(argv[2], "fixed");
    steps = argc > 3 ? atol(argv[3]) : 64;
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        if (strcmp(argv[1], kinds[kind].name)) continue;
        kinds[kind].run();
        return 0;
    }
    return 2;
}
