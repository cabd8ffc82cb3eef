// One function in three marked regions, on data of three sizes. It prints the GB that the first two load.
#include <likwid-marker.h>
#include <stdio.h>
#include <time.h>

enum { N = 24 << 20, SMALL = 1 << 12 };
static double a[N], b[N], c[2L * N], d[2L * N];

__attribute__((noinline)) static void add(double *to, const double *from, long n) {
    for (long i = 0; i < n; i++) to[i] += from[i];
}

static void marked(const char *name, double *to, const double *from, long n, int rounds) {
    LIKWID_MARKER_START(name);
    for (int round = 0; round < rounds; round++) add(to, from, n);
    LIKWID_MARKER_STOP(name);
}

int main(void) {
    long steps = 0;
    for (long i = 0; i < 2L * N; i++) a[i / 2] = b[i / 2] = c[i] = d[i] = 1;
    for (; clock() < 12 * CLOCKS_PER_SEC; steps++) {
        marked("small", a, b, N, 1);
        marked("large", c, d, 2L * N, 1);
        marked("cached", a, b, SMALL, 10000);
    }
    printf("%f %f\n", 16e-9 * N * steps, 32e-9 * N * steps);
}
