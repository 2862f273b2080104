/* The cost of a launch in a program that takes turns among KERNELS kernels: 100 or 1000.  */
#include "device.h"

#define ONE _Pragma("omp target") work(1);
#define TEN(regions) regions regions regions regions regions regions regions regions regions regions

/* The dearest kind of kernel: one that recurses, so that its stack has to be watched.  */
__attribute__((noipa)) static void work(int depth)
{
    if (depth > 0)
        work(depth - 1);
    __asm__ volatile("");
}

static void launch_each(void)
{
#if KERNELS == 100
    TEN(TEN(ONE))
#elif KERNELS == 1000
    TEN(TEN(TEN(ONE)))
#else
#error "KERNELS must be 100 or 1000"
#endif
}

static void each_case(long unused)
{
    /* A plugin may check the stacks after each of a kernel's first launches.  */
    time_batch(launch_each, 16);
    measure(launch_each, KERNELS);
}

int main(int argc, char **argv)
{
    static const struct benchmark_case cases[] = {{"each", each_case}};
    require_device();
    run_case(cases, COUNT(cases), argc, argv);
}
