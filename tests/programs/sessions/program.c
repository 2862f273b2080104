/* One construct for each way to launch.  The stand-in has no fallback to the host.  */
#include "check.h"

int main(void)
{
    /* Alone in its block, this looks like a table of addresses.  */
    long first[4] = {1, 2, 3, 4}, second[2] = {10, 20};
#ifdef _OPENACC
#pragma acc serial copy(first)
    first[1] += first[0];
#pragma acc serial copy(first, second) async(1)
    second[1] += first[1];
#else
#pragma omp target map(first)
    first[1] += first[0];
#pragma omp target map(first, second) nowait
    second[1] += first[1];
#endif
    CHECK(first[1] == 3 && first[3] == 4 && second[0] == 10 && second[1] == 23);
    return pass();
}
