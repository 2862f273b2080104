/* Concurrent copies whose host ranges share pages, on which ROCr alone can abort.  */
#include "device.h"

/* No multiple of a page, so neighbouring slices share one.  */
enum { QUEUES = 6, ROUNDS = 40, SLICE = MIB + 100 };

static char source[SLICE], results[QUEUES][SLICE];

int main(void)
{
    require_device();
    void *blocks[QUEUES];
    for (int queue = 0; queue < QUEUES; queue++)
        blocks[queue] = acc_malloc(SLICE);

    for (int round = 1; round <= ROUNDS; round++) {
        memset(source, round, SLICE);
        for (int queue = 0; queue < QUEUES; queue++) {
            acc_memcpy_to_device_async(blocks[queue], source, SLICE, queue);
            acc_memcpy_from_device_async(results[queue], blocks[queue], SLICE, queue);
        }
        acc_wait_all();
        for (int queue = 0; queue < QUEUES; queue++)
            CHECK_EQ(memcmp(results[queue], source, SLICE), 0);
    }
    return pass();
}
