// Programs that samples can easily misjudge: awkward KIND SECONDS [LIBRARY...]. With -DSTREAM or -DCOMPUTE, a library.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KERNEL __attribute__((noinline)) void
enum { N = 24 << 20, ROW = 512, THREADS = 32 };

#ifndef COMPUTE
KERNEL stream(double *a, const double *b, long n) {
    for (long i = 0; i < n; i++) a[i] += 2.0 * b[i];
}
#endif

#ifndef STREAM
KERNEL compute(double *a, const double *b, long n) {
    double x = *b;
    for (long i = 0; i < n / 8; i++) x = x * 0.5 + 1.0;
    *a = x;
}
#endif

#if !defined(STREAM) && !defined(COMPUTE)
typedef void kernel(double *, const double *, long);
static double *a, *b, seconds;
static volatile int is_done;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static double *take(long n) {
    void *memory = mmap(NULL, 8 * n, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) exit(1);
    madvise(memory, 8 * n, MADV_HUGEPAGE);
    return memset(memory, 0, 8 * n);
}

static void repeat(kernel *pass, long first, long n, double duration) {
    for (double start = now(); now() - start < duration;) pass(a + first, b + first, n);
}

KERNEL copy_rows(double *to, const double *from, long n) {
    volatile size_t bytes = 8 * ROW;
    for (long i = 0; i < n; i += ROW) memcpy(to + i, from + i, bytes);
}

// Its name begins like those of an OpenMP runtime's functions.
KERNEL kmp_match(double *to, const double *from, long n) {
    long found = 0;
    for (long i = 0; i < n; i++) found += from[i % 1000] == found;
    *to = found;
}

static void *stream_slice(void *number) {
    repeat(stream, (long)number * (N / THREADS), N / THREADS, seconds);
    return NULL;
}

static void *spin(void *nothing) {
    while (!is_done) {}
    return nothing;
}

static void run_threads(void *(*work)(void *), long count) {
    pthread_t threads[THREADS];
    for (long i = 0; i < count; i++) pthread_create(threads + i, NULL, work, (void *)i);
    usleep(1e6 * seconds);
    is_done = 1;
    for (long i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

// A library that is closed leaves its addresses to the next.
static int run_libraries(char **names, int closes) {
    for (; *names; names++) {
        void *library = dlopen(*names, RTLD_NOW);
        if (!library) return 1;
        kernel *found = dlsym(library, "stream") ?: dlsym(library, "compute");
        repeat(found, 0, N, seconds);
        if (closes) dlclose(library);
    }
    return 0;
}

int main(int count, char **words) {
    if (count < 3) return 2;
    const char *kind = words[1];
    long n = strcmp(kind, "brief") ? N : N / 8;
    seconds = atof(words[2]), a = take(n), b = take(n);
    if (!strcmp(kind, "libraries")) return run_libraries(words + 3, 1);
    if (!strcmp(kind, "crowd")) return run_libraries(words + 3, 0);
    if (!strcmp(kind, "brief")) repeat(stream, 0, n, seconds);
    if (!strcmp(kind, "compute")) repeat(compute, 0, n, seconds);
    if (!strcmp(kind, "rows")) repeat(copy_rows, 0, n, seconds);
    if (!strcmp(kind, "match")) repeat(kmp_match, 0, n, seconds);
    if (!strcmp(kind, "threads")) run_threads(stream_slice, THREADS);
    if (!strcmp(kind, "spin")) run_threads(spin, 1);
    if (!strcmp(kind, "snapshots")) {
        for (int step = 0; step < 10; step++) repeat(stream, 0, n, 0.07 * seconds), take(N / 4);
        repeat(compute, 0, n, 0.3 * seconds);
    }
    return 0;
}
#endif
