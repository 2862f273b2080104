/* The round trips of OpenMP regions.  */
#include "trips.h"

enum { N = 8, RUN = 40 };

static double *data;
static int calls;

static void resident(void)
{
    double *values = data;
    int step = ++calls;
    long before = transfers();
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(1)
    for (int i = 0; i < N; i++)
        values[i] = step;
    CHECK_EQ(transfers(), before);
}

static void three_arrays(void)
{
    int a[16] = {++calls}, b[16] = {2}, c[16] = {0};
#pragma omp target map(tofrom : a, b, c)
    c[0] = a[0]++ + b[0]++;
    CHECK(a[0] == calls + 1 && b[0] == 3 && c[0] == calls + 2);
}

static void reduction(void)
{
    double *values = data, sum = ++calls;
#pragma omp target teams distribute parallel for reduction(+ : sum) num_teams(1) thread_limit(1)
    for (int i = 0; i < N; i++)
        sum += values[i] = 1;
    CHECK_EQ(sum, calls + N);
}

static void ordered_run(void)
{
    double *values = data;
    for (int step = 0; step < RUN; step++) {
#pragma omp target nowait
        values[0] = step == 0 || values[0] == step ? step + 1 : -1;
    }
#pragma omp taskwait
}

int main(void)
{
    require_device();
    data = calloc(N, sizeof *data);
#pragma omp target data map(data[:N])
    {
        expect_trips("a region on resident data", resident, 1, 1);
        expect_trips("a region with three arrays", three_arrays, 3, 1);
        expect_trips("a reduction", reduction, 3, 1);
        expect_trips("a run of nowait regions", ordered_run, 3, 3);
    }
    CHECK_EQ(data[0], RUN);
    return pass();
}
