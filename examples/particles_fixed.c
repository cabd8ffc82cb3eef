/* particles.c after the change that docs/tutorial.md makes. */
#include <stdio.h>

enum { COUNT = 24000000, STEPS = 120 };

struct particle {
    double position[3], velocity[3], mass;
} particles[COUNT];
double temperature[COUNT];

__attribute__((noinline)) void cool(double air) {
    for (int i = 0; i < COUNT; i++) temperature[i] += 0.01 * (air - temperature[i]);
}

int main(void) {
    for (int i = 0; i < COUNT; i++) particles[i].mass = 1, temperature[i] = 300 + i % 100;
    for (int step = 0; step < STEPS; step++) cool(290);
    double sum = 0;
    for (int i = 0; i < COUNT; i++) sum += temperature[i];
    printf("%.3f K\n", sum / COUNT);
}
