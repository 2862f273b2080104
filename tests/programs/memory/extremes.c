/* Zero bytes, and hundreds of mappings in one region.  */
#include "device.h"
#include "repeat.h"

/* 600 addresses are more than a page.  */
#define EACH_ARRAY(f) \
    HUNDRED(f, 1) HUNDRED(f, 2) HUNDRED(f, 3) HUNDRED(f, 4) HUNDRED(f, 5) HUNDRED(f, 6)

#define DECLARE(n) static int array##n[2] = {n, 0};
#define STEP(n) array##n[1] += array##n[0];
#define VERIFY(n) CHECK_EQ(array##n[1], 2 * n);

EACH_ARRAY(DECLARE)

static void many_mappings(void)
{
    for (int round = 0; round < 2; round++) {
#ifdef _OPENACC
#pragma acc parallel num_gangs(1) async(round)
#else
#pragma omp target
#endif
        {
            EACH_ARRAY(STEP)
        }
        acc_wait_all();
    }
    EACH_ARRAY(VERIFY)
}

static void zero_bytes(int zero)
{
    char byte = 'x';
    void *empty = omp_target_alloc(zero, 0), *block = omp_target_alloc(8, 0);
    CHECK(block != NULL && block != empty);
    to_device(0, block, &byte, zero);
    from_device(0, &byte, block, zero);
    CHECK_EQ(omp_target_memcpy(block, block, zero, 4, 0, 0, 0), 0);
    omp_target_free(empty, 0);

    acc_free(acc_malloc(zero));
    acc_memcpy_to_device(block, &byte, zero);
    acc_memcpy_from_device_async(&byte, block, zero, 1);
    acc_wait(1);
    omp_target_free(block, 0);

#ifdef _OPENMP
    char *section = &byte;
#pragma omp target map(tofrom : section[:zero])
    assert_on_device();
#endif
    CHECK_EQ(byte, 'x');
}

int main(int argc, char **argv)
{
    require_device();
    acc_set_device_num(0, acc_device_radeon);
    zero_bytes(argc - 1);
    many_mappings();
    return pass();
}
