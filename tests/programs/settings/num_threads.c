/* One region relies on its num_threads clause, and the other asks for more than any team has.  */
#include "device.h"

static void by_number(void)
{
    int done[8] = {0};
#pragma omp target parallel num_threads(8) map(done)
    done[omp_get_thread_num()] = !omp_is_initial_device();
    for (int i = 0; i < 8; i++)
        CHECK(done[i]);
}

int main(void)
{
    int threads = 0;
    by_number();
    by_number();
#pragma omp target parallel num_threads(32) map(threads)
#pragma omp single
    threads = omp_get_num_threads();
    printf("%d threads\n", threads);
    return pass();
}
