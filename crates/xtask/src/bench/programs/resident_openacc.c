/* OpenACC regions on data that stays on the device.  */
#include "device.h"

enum { LENGTH = 256 };

static double x[LENGTH], y[LENGTH];
static int launches;

/* Inlining would turn the scalars into constants.  */
__attribute__((noipa)) static void axpy(int n, double a)
{
#pragma acc parallel loop present(x, y)
    for (int i = 0; i < n; i++)
        y[i] += a * x[i];
}

static void region_step(void)
{
    axpy(LENGTH, 0.5);
}

static void async_step(void)
{
    for (int launch = 0; launch < launches; launch++) {
#pragma acc parallel loop present(x, y) async
        for (int i = 0; i < LENGTH; i++)
            y[i] += x[i];
    }
#pragma acc wait
}

static void region_case(long unused)
{
    measure(region_step, 1);
}

static void async_case(long count)
{
    launches = count;
    measure(async_step, count);
}

int main(int argc, char **argv)
{
    static const struct benchmark_case cases[] = {
        {"region", region_case},
        {"async", async_case},
    };
    require_device();
#pragma acc enter data copyin(x, y)
    run_case(cases, COUNT(cases), argc, argv);
}
