// The share of three seconds in which none of the threads was held up: what threads in lockstep would keep of their speed.
#include <omp.h>
#include <stdio.h>

int main(void) {
    double lost = 0;
#pragma omp parallel reduction(+ : lost)
    for (double last = omp_get_wtime(), end = last + 3; last < end;) {
        double now = omp_get_wtime();
        if (now - last > 1e-6) lost += now - last;
        last = now;
    }
    printf("%f\n", 1 - lost / 3);
}
