/* Runs out of memory, or reads far past an array, while data is mapped.  */
#include "device.h"

static float forces[MIB], masses[KIB];

int main(int argc, char **argv)
{
    require_device();
#pragma omp target enter data map(alloc : masses, forces) // mapped
    CHECK(omp_target_alloc(8 * MIB, 0)); // allocated
    if (CASE("full")) {
        omp_target_alloc(1024 * GIB, 0);
        return 3;
    }
    long count = 16 * MIB;
    float *samples = calloc(count, sizeof *samples), sum = 0;
    long mapped = argc > 2 ? count : MIB;
#pragma omp target map(to : samples[:mapped]) map(tofrom : sum) // short
    for (long i = 0; i < count; i += KIB)
        sum += samples[i];
    return pass();
}
