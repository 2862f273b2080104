/* A library for libraries/interpreter.c that counts by way of two GPUs.  */
#include "device.h"

int first_next(void)
{
    static int next = 1000;
    int *source = omp_target_alloc(sizeof(int), 0), *target = omp_target_alloc(sizeof(int), 1);
    int result = 0;
    to_device(0, source, &next, sizeof next);
    next++;
    CHECK_EQ(omp_target_memcpy(target, source, sizeof(int), 0, 0, 1, 0), 0);
#pragma omp target device(1) is_device_ptr(target) map(from : result)
    result = omp_is_initial_device() ? 0 : *target;
    return result;
}
