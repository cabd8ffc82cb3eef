// Two MPI ranks that exchange messages of 32 MiB for some seconds. It prints their GB/s.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BYTES = 32 << 20 };
static char sent[BYTES], received[BYTES];

int main(int count, char **words) {
    int rank, goes_on = 1;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    memset(sent, 1, BYTES);
    memset(received, 1, BYTES);
    double start = MPI_Wtime(), bytes = 0;
    for (; goes_on; bytes += BYTES) {
        MPI_Sendrecv(sent, BYTES, MPI_BYTE, !rank, 0, received, BYTES, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        goes_on = MPI_Wtime() - start < atof(words[1]);
        MPI_Bcast(&goes_on, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    if (rank == 0) printf("%f\n", bytes / (MPI_Wtime() - start) / 1e9);
    return MPI_Finalize();
}
