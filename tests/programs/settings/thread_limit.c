/* Prints the size of a launch whose thread limit is 8.  With an argument, only the device can
   evaluate that limit.  */
#include "device.h"

#pragma omp declare target
int limit = 8;
#pragma omp end declare target

static int count_with_constant_limit(void)
{
    int threads = 0;
#pragma omp target teams num_teams(1) thread_limit(8) map(tofrom : threads)
#pragma omp parallel reduction(+ : threads)
    threads += !omp_is_initial_device();
    return threads;
}

static int count_with_limit_on_device(void)
{
    int threads = 0;
#pragma omp target map(tofrom : threads)
#pragma omp teams num_teams(1) thread_limit(limit)
#pragma omp parallel reduction(+ : threads)
    threads += !omp_is_initial_device();
    return threads;
}

int main(int argc, char **argv)
{
    (void)argv;
    require_device();
    printf("1x%d\n", argc > 1 ? count_with_limit_on_device() : count_with_constant_limit());
    return pass();
}
