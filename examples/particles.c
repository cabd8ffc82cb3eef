/* The slow program of docs/tutorial.md. It lets particles cool, and prints their mean temperature. */
#include <stdio.h>

enum { COUNT = 24000000, STEPS = 120 };

struct particle {
    double position[3], velocity[3], mass, temperature;
} particles[COUNT];

__attribute__((noinline)) void cool(double air) {
    for (int i = 0; i < COUNT; i++) particles[i].temperature += 0.01 * (air - particles[i].temperature);
}

int main(void) {
    for (int i = 0; i < COUNT; i++) particles[i].mass = 1, particles[i].temperature = 300 + i % 100;
    for (int step = 0; step < STEPS; step++) cool(290);
    double sum = 0;
    for (int i = 0; i < COUNT; i++) sum += particles[i].temperature;
    printf("%.3f K\n", sum / COUNT);
}
