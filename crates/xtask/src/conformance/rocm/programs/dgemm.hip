// hipBLAS's dgemm, on integers, so that every order of summation gives the same result.

#include <hip/hip_runtime.h>
#include <hipblas/hipblas.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(condition) \
  ((condition) ? (void) 0 : (printf ("line %d failed: %s\n", __LINE__, #condition), exit (1)))

// No tile's size divides these.
constexpr int M = 131, N = 97, K = 70;

struct Matrix
{
  std::vector<double> host;
  double *device;

  explicit Matrix (int count) : host (count)
  {
    for (double &entry : host)
      entry = rand () % 2001 - 1000;
    CHECK (hipMalloc (&device, count * sizeof (double)) == hipSuccess);
    CHECK (hipblasSetVector (count, sizeof (double), host.data (), 1, device, 1)
           == HIPBLAS_STATUS_SUCCESS);
  }
};

static void
multiply (hipblasHandle_t handle, bool transpose_a, bool transpose_b)
{
  const double alpha = 3, beta = -2;
  Matrix a (M * K), b (K * N), c (M * N);
  CHECK (hipblasDgemm (handle, transpose_a ? HIPBLAS_OP_T : HIPBLAS_OP_N,
                       transpose_b ? HIPBLAS_OP_T : HIPBLAS_OP_N, M, N, K, &alpha, a.device,
                       transpose_a ? K : M, b.device, transpose_b ? N : K, &beta, c.device, M)
         == HIPBLAS_STATUS_SUCCESS);
  std::vector<double> result (M * N);
  CHECK (hipblasGetVector (M * N, sizeof (double), c.device, 1, result.data (), 1)
         == HIPBLAS_STATUS_SUCCESS);
  for (int j = 0; j < N; j++)
    for (int i = 0; i < M; i++)
      {
        double sum = 0;
        for (int k = 0; k < K; k++)
          sum += a.host[transpose_a ? k + K * i : i + M * k]
                 * b.host[transpose_b ? j + N * k : k + K * j];
        CHECK (result[i + M * j] == alpha * sum + beta * c.host[i + M * j]);
      }
}

int
main ()
{
  hipblasHandle_t handle;
  CHECK (hipblasCreate (&handle) == HIPBLAS_STATUS_SUCCESS);
  for (bool transpose_a : { false, true })
    for (bool transpose_b : { false, true })
      multiply (handle, transpose_a, transpose_b);
  CHECK (hipblasDestroy (handle) == HIPBLAS_STATUS_SUCCESS);
}
