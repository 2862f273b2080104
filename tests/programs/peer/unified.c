/* With unified shared memory, libgomp copies between devices by itself.  */
#pragma omp requires unified_shared_memory

#include "emulator.h"
#include "peer.h"

int main(void)
{
    require_device();
    void *source = patterned_block(0, MIB, 1), *target = patterned_block(1, MIB, 2);
    long before = counter("bytes_device_to_host") + counter("bytes_within_host");
    CHECK_EQ(omp_target_memcpy(target, source, MIB, 0, 0, 1, 0), 0);
    CHECK_EQ(counter("bytes_device_to_host") + counter("bytes_within_host"), before);
    check_block(1, target, patterned(MIB, 1), MIB);
    return pass();
}
