/* Preloaded, it lets a process believe in 256 CPUs. A binding is not made, but written to bound.PID. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#ifndef FOLDER
#define FOLDER "."
#endif

enum { CPUS = 256 };

static int all_cpus(size_t size, cpu_set_t *set) {
    CPU_ZERO_S(size, set);
    for (int cpu = 0; cpu < CPUS; cpu++)
        CPU_SET_S(cpu, size, set);
    return 0;
}

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set) {
    (void)pid;
    return all_cpus(size, set);
}

int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t *set) {
    (void)thread;
    return all_cpus(size, set);
}

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *set) {
    char name[4096];
    snprintf(name, sizeof name, "%s/bound.%d", FOLDER, pid ? pid : getpid());
    FILE *file = fopen(name, "w");
    if (!file)
        return -1;
    for (int cpu = 0; cpu < CPUS; cpu++)
        if (CPU_ISSET_S(cpu, size, set))
            fprintf(file, "%d,", cpu);
    return fclose(file);
}

int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t *set) {
    (void)thread, (void)size, (void)set;
    return 0;
}

int pthread_attr_setaffinity_np(pthread_attr_t *attributes, size_t size, const cpu_set_t *set) {
    (void)attributes, (void)size, (void)set;
    return 0;
}
