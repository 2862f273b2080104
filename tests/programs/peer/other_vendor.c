/* Devices 0 and 1 are those of other_plugin.c, and 2 is ours.  */
#include <errno.h>

#include "peer.h"

int main(void)
{
    CHECK_EQ(omp_get_num_devices(), 3);
    omp_set_default_device(2);
    require_device();
    size_t size = 3 * MIB, volume[] = {3, MIB}, zero[] = {0, 0};
    void *first = patterned_block(0, size, 1), *last = patterned_block(1, size, 2);
    void *ours = omp_target_alloc(size, 2);

    CHECK_EQ(omp_target_memcpy(ours, first, size, 0, 0, 2, 0), 0);
    check_block(2, ours, patterned(size, 1), size);
    CHECK_EQ(omp_target_memcpy_rect(last, ours, 1, 2, volume, zero, zero, volume, volume, 1, 2), 0);
    check_block(1, last, patterned(size, 1), size);
    CHECK_EQ(omp_target_memcpy(last, first, size, 0, 0, 1, 0), EINVAL);
    return pass();
}
