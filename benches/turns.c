// A triad under `memsat check` that stops and continues its watcher in turns. Each line has its MB/s while watched, and then
// while not. Whole runs differ far more than the watcher costs; neighbouring seconds of one run do not.
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { N = 1 << 25 };
static double a[N], b[N], c[N];

static double triad_mbs(double seconds) {
    double start = omp_get_wtime(), bytes = 0;
    for (; omp_get_wtime() - start < seconds; bytes += 24.0 * N) {
#pragma omp parallel for
        for (long i = 0; i < N; i++) a[i] = b[i] + 3 * c[i];
    }
    return bytes / (omp_get_wtime() - start) / 1e6;
}

int main(int count, char **words) {
    // Run by hand, it would stop the shell.
    if (count != 2 || !getenv("MEMSAT_MARKERS")) return 2;
#pragma omp parallel for
    for (long i = 0; i < N; i++) a[i] = b[i] = c[i] = 1;
    for (int pair = 0; pair < atoi(words[1]); pair++) {
        double watched = triad_mbs(1.2);
        kill(getppid(), SIGSTOP);
        // The samples that were under way run out.
        triad_mbs(0.6);
        printf("%f %f\n", watched, triad_mbs(0.8));
        kill(0, SIGCONT);
    }
    return a[N / 2] != 4;
}
