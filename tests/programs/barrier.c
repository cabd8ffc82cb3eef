// Rank 0 sleeps while the others wait for it.
#include <mpi.h>
#include <unistd.h>

int main(int count, char **words) {
    int rank;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) sleep(3);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
