/* OpenMP regions on data that stays on the device.  */
#include "device.h"

static int length = 256, regions;
static double *x, *y;

static void add(int n, const double *from, double *to)
{
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++)
        to[i] += from[i];
}

static double dot(int n, const double *a, const double *b)
{
    double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(tofrom : sum)
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Each region has an element to itself, since only a dependence promises an order.  */
static void queue_regions(int count, double *to)
{
    for (int i = 0; i < count; i++) {
#pragma omp target nowait
        to[i] += 1;
    }
#pragma omp taskwait
}

static void chain_regions(int count, double *to)
{
    for (int i = 0; i < count; i++) {
#pragma omp target nowait depend(inout : to[0])
        to[0] += i;
    }
#pragma omp taskwait
}

static void region_step(void)
{
    add(length, x, y);
}

static void reduction_step(void)
{
    dot(length, x, y);
}

static void nowait_step(void)
{
    queue_regions(regions, y);
}

static void depend_step(void)
{
    chain_regions(regions, y);
}

static void measure_regions(void (*step)(void), long count)
{
    if (count < 1 || count > length)
        fail("a step has from 1 to %d regions", length);
    regions = count;
    x = host_buffer(length * sizeof *x, 0);
    y = host_buffer(length * sizeof *y, 0);
#pragma omp target data map(to : x[:length], y[:length])
    measure(step, count);
}

static void region_case(long unused)
{
    measure_regions(region_step, 1);
}

static void reduction_case(long unused)
{
    measure_regions(reduction_step, 1);
}

static void nowait_case(long count)
{
    measure_regions(nowait_step, count);
}

static void depend_case(long count)
{
    measure_regions(depend_step, count);
}

int main(int argc, char **argv)
{
    static const struct benchmark_case cases[] = {
        {"region", region_case},
        {"reduction", reduction_case},
        {"nowait", nowait_case},
        {"depend", depend_case},
    };
    require_device();
    run_case(cases, COUNT(cases), argc, argv);
}
