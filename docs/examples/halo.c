/* Heat spreads along a ring.  Each MPI rank keeps its stretch of it on a GPU, and exchanges only
   the cells at its two ends.  With -DGPU_AWARE_MPI, it hands MPI their addresses on the GPU.  */
#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

enum { CELLS = 256, STEPS = 10 };

/* The ranks of a node take its GPUs in turn.  */
static int choose_device(void)
{
    MPI_Comm node;
    int local_rank, devices = omp_get_num_devices();
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank);
    MPI_Comm_free(&node);
    return devices > 0 ? local_rank % devices : omp_get_initial_device();
}

static void swap_ends(double *u, int left, int right)
{
    MPI_Sendrecv(&u[1], 1, MPI_DOUBLE, left, 0, &u[CELLS + 1], 1, MPI_DOUBLE, right, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&u[CELLS], 1, MPI_DOUBLE, right, 1, &u[0], 1, MPI_DOUBLE, left, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void exchange(double *u, int left, int right)
{
#ifdef GPU_AWARE_MPI
#pragma omp target data use_device_ptr(u)
    swap_ends(u, left, right);
#else
#pragma omp target update from(u[1:1])
#pragma omp target update from(u[CELLS:1])
    swap_ends(u, left, right);
#pragma omp target update to(u[0:1])
#pragma omp target update to(u[CELLS + 1:1])
#endif
}

static void diffuse(double *next, const double *u)
{
#pragma omp target teams distribute parallel for simd num_teams(2) thread_limit(2)
    for (int i = 1; i <= CELLS; i++)
        next[i] = u[i] + 0.25 * (u[i - 1] - 2 * u[i] + u[i + 1]);
}

int main(int argc, char **argv)
{
    int rank, ranks, on_gpu = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    omp_set_default_device(choose_device());
#pragma omp target map(from : on_gpu)
    on_gpu = !omp_is_initial_device();

    /* A sine wave keeps its shape and only fades, so the answer is known.  */
    static double u[CELLS + 2], v[CELLS + 2];
    double step = 2 * M_PI * 7 / (ranks * CELLS);
    for (int i = 1; i <= CELLS; i++)
        u[i] = sin(step * (rank * CELLS + i));

    int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
#pragma omp target data map(u) map(alloc : v)
    for (int time = 0; time < STEPS; time += 2) {
        exchange(u, left, right);
        diffuse(v, u);
        exchange(v, left, right);
        diffuse(u, v);
    }

    double error = 0, fading = pow((1 + cos(step)) / 2, STEPS);
    for (int i = 1; i <= CELLS; i++)
        error += fabs(u[i] - fading * sin(step * (rank * CELLS + i)));
    int correct = error < 1e-10;
    printf("rank %d on %s %d: %s\n", rank, on_gpu ? "GPU" : "the host, device",
           omp_get_default_device(), correct ? "correct" : "WRONG");
    MPI_Finalize();
    return !correct;
}
