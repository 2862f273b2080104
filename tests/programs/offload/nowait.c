/* "target nowait" regions, ordered only by their dependences.  */
#include "device.h"

enum { CHAINS = 3, N = 100 };

int main(void)
{
    require_device();

    static int values[CHAINS][N];
    int sums[CHAINS] = {0};
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int chain = 0; chain < CHAINS; chain++) {
        int *row = values[chain];
#pragma omp target nowait map(from : row[:N]) depend(out : row[0])
        for (int i = 0; i < N; i++) {
            assert_on_device();
            row[i] = i + chain;
        }
#pragma omp target nowait map(tofrom : row[:N]) depend(inout : row[0])
        for (int i = 0; i < N; i++) {
            assert_on_device();
            row[i] *= 2;
        }
#pragma omp task depend(in : row[0])
        for (int i = 0; i < N; i++)
            sums[chain] += row[i];
    }
    for (int chain = 0; chain < CHAINS; chain++)
        CHECK_EQ(sums[chain], N * (N - 1) + 2 * N * chain);

    int late = 0;
#pragma omp target nowait map(from : late)
    late = omp_is_initial_device() ? -1 : 7;
#pragma omp taskwait
    CHECK_EQ(late, 7);
    return pass();
}
