/* One region fills two matrices, hipBLAS multiplies them, and another region checks the product.
   The matrices never leave the GPU.  */
#include <hipblas/hipblas.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 64 };

static void require(int condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "cannot %s\n", what);
        exit(1);
    }
}

int main(void)
{
    omp_interop_t hip = omp_interop_none;
#pragma omp interop init(prefer_type("hip"), targetsync : hip)
    require(omp_get_interop_int(hip, omp_ipr_fr_id, NULL) == omp_ifr_hip, "use HIP on this device");

    /* HIP may number the GPUs differently, and a handle belongs to the current one.  */
    hipblasHandle_t blas;
    hipStream_t stream = omp_get_interop_ptr(hip, omp_ipr_targetsync, NULL);
    require(hipSetDevice(omp_get_interop_int(hip, omp_ipr_device, NULL)) == hipSuccess
                && hipblasCreate(&blas) == HIPBLAS_STATUS_SUCCESS
                && hipblasSetStream(blas, stream) == HIPBLAS_STATUS_SUCCESS,
            "start hipBLAS");

    static double a[N * N], b[N * N], c[N * N];
    const double one = 1, zero = 0;
    int right = 0;
    /* GCC 16 cannot compile an interop directive inside a target data block.  */
#pragma omp target enter data map(alloc : a, b, c)

#pragma omp target teams distribute parallel for nowait depend(out : a, b)
    for (int j = 0; j < N; j++)
        for (int i = 0; i < N; i++) {
            a[i + N * j] = i + j;
            b[i + N * j] = j + 1;
        }

    /* Waits for the region above.  */
#pragma omp interop use(hip) depend(in : a, b)

#pragma omp target data use_device_addr(a, b, c)
    require(hipblasDgemm(blas, HIPBLAS_OP_N, HIPBLAS_OP_N, N, N, N, &one, a, N, b, N, &zero, c, N)
                == HIPBLAS_STATUS_SUCCESS,
            "multiply");

    /* hipBLAS has only queued its work.  This waits for the stream.  */
#pragma omp interop use(hip)

#pragma omp target teams distribute parallel for reduction(+ : right)
    for (int j = 0; j < N; j++)
        for (int i = 0; i < N; i++)
            right += c[i + N * j] == (N * i + N * (N - 1) / 2) * (j + 1);

#pragma omp target exit data map(release : a, b, c)
    printf("%d of %d entries are right\n", right, N * N);

    hipblasDestroy(blas);
#pragma omp interop destroy(hip)
    return right != N * N;
}
