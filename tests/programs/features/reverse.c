/* Kernels call back to the host, with data going both ways.  */
#pragma omp requires reverse_offload

#include "device.h"

static void on_host(int *values, int count)
{
    if (!omp_is_initial_device())
        abort();
    /* More than the default stack of a Rust thread.  */
    volatile char frame[3 * MIB];
    for (long i = 0; i < sizeof frame; i += 4 * KIB)
        frame[i] = 1;
    printf("host got %d\n", values[0]);
    for (int i = 0; i < count; i++)
        values[i] *= 2;
}

#define CALL_HOST_TWICE(values)                                                 \
    for (int call = 0; call < 2; call++) {                                      \
        assert_on_device();                                                     \
        printf("device sends %d\n", values[0]);                                 \
        _Pragma("omp target device(ancestor : 1) map(always, tofrom : values)") \
            on_host(values, 3);                                                 \
        values[0]++;                                                            \
    }

int main(void)
{
    require_device();
    int values[3] = {1, 10, 100};
#pragma omp target map(tofrom : values)
    CALL_HOST_TWICE(values)

#pragma omp parallel num_threads(1)
    {
#pragma omp target nowait map(tofrom : values)
        CALL_HOST_TWICE(values)
    }
    CHECK_EQ(values[0], 31);
    CHECK_EQ(values[2], 1600);
    return pass();
}
