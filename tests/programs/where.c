/* Prints the number and the CPUs of each rank, or without a launcher of each OpenMP thread. */
#define _GNU_SOURCE
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* In one write, so that the ranks' lines do not mix. */
static void print_affinity(int number) {
    cpu_set_t set;
    char line[8 * CPU_SETSIZE];
    int length = sprintf(line, "%d ", number);
    sched_getaffinity(0, sizeof set, &set);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &set))
            length += sprintf(line + length, "%d,", cpu);
    puts(line);
}

static void print_rank(int rank) {
    char name[32], cpus[4096];
    sprintf(name, "bound.%d", getpid());
    FILE *noted = fopen(name, "r");
    if (!noted) {
        print_affinity(rank);
        return;
    }
    printf("%d %s\n", rank, fgets(cpus, sizeof cpus, noted) ? cpus : "");
    fclose(noted);
}

int main(void) {
    const char *names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"};
    for (int index = 0; index < 3; index++) {
        const char *rank = getenv(names[index]);
        if (rank) {
            print_rank(atoi(rank));
            return 0;
        }
    }
#pragma omp parallel
    {
        int place[CPU_SETSIZE];
        if (getenv("LD_PRELOAD") && omp_get_place_num_procs(omp_get_place_num()) == 1) {
            omp_get_place_proc_ids(omp_get_place_num(), place);
            printf("%d %d,\n", omp_get_thread_num(), place[0]);
        } else {
            print_affinity(omp_get_thread_num());
        }
    }
}
