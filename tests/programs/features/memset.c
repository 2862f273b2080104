/* omp_target_memset at every alignment, and OpenACC's queued copy within a device.  */
#include "device.h"

enum { BYTES = MIB + 64 };

static char expected[BYTES], result[BYTES];

int main(void)
{
    require_device();
    acc_set_device_num(0, acc_device_radeon);
    char *block = omp_target_alloc(BYTES, 0), *other = omp_target_alloc(BYTES, 0);
    to_device(0, block, expected, BYTES);

    const size_t sizes[] = {MIB + 1, 4096, 11, 4, 2, 1, 0};
    int value = 0x180;
    for (int i = 0; i < LENGTH(sizes); i++)
        for (int offset = 0; offset < 5; offset++, value++) {
            CHECK(omp_target_memset(block + offset, value, sizes[i], 0) == block + offset);
            memset(expected + offset, value, sizes[i]);
            from_device(0, result, block, BYTES);
            CHECK_EQ(memcmp(result, expected, BYTES), 0);
        }

    memset(result, 0, BYTES);
    acc_memcpy_device_async(other, block, BYTES, 1);
    acc_memcpy_from_device_async(result, other, BYTES, 1);
    acc_wait(1);
    CHECK_EQ(memcmp(result, expected, BYTES), 0);
    return pass();
}
