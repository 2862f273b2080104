/* Two ranks pass device memory to each other.  The host cannot map it, so an MPI that took it for
   host memory would crash.  */
#include <mpi.h>

#include "device.h"
#include "series.h"

static void add(int *block, int count, int amount)
{
#pragma omp target teams distribute parallel for simd num_teams(2) is_device_ptr(block)
    for (int i = 0; i < count; i++)
        block[i] += amount;
}

static void exchange(int rank, int count)
{
    int device = omp_get_default_device(), other = 1 - rank;
    size_t size = count * sizeof(int);
    int *data = series(count, 1000 * rank), *block = omp_target_alloc(size, device);
    CHECK(block);

    /* From the middle of a mapping's block to a block of its own.  */
#pragma omp target data map(to : data[:count]) use_device_ptr(data)
    {
        add(data, count, 1);
        MPI_Sendrecv(data + 1, count - 1, MPI_INT, other, 0, block, count - 1, MPI_INT, other, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    add(block, count - 1, 10);

    /* From the device to the other's host memory, and back.  */
    MPI_Sendrecv(block, count - 1, MPI_INT, other, 1, data, count - 1, MPI_INT, other, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_SERIES(data, count - 1, 1000 * rank + 12);
    MPI_Request requests[2];
    MPI_Irecv(block, count, MPI_INT, other, 2, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(fill(data, count, 7 + rank), count, MPI_INT, other, 2, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    add(block, count, 100);
    from_device(device, data, block, size);
    CHECK_SERIES(data, count, 107 + other);

    omp_target_free(block, device);
    free(data);
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    CHECK_EQ(ranks, 2);
    CHECK(omp_get_num_devices() > 0);
    omp_set_default_device(rank % omp_get_num_devices());
    require_device();
    /* UCX remembers addresses, and the second round has the same ones again.  */
    for (int round = 0; round < 2; round++) {
        exchange(rank, SMALL);
        exchange(rank, LARGE);
    }
    MPI_Finalize();
    return pass();
}
