/* A hundred async queues share a few hardware queues.  */
#include "device.h"
#include "emulator.h"

enum { QUEUES = 100, DEFAULT_MAX_QUEUES = 4 };

int main(void)
{
    require_device();
    long others = counter("live_queues") - 1;

    static int values[QUEUES];
#pragma acc data copy(values)
    {
        for (int launch = 0; launch < 3 * QUEUES; launch++) {
            int queue = launch % QUEUES;
#pragma acc parallel num_gangs(1) present(values) firstprivate(queue) async(queue)
            values[queue] += queue;
        }
        acc_wait_all();
    }
    for (int queue = 0; queue < QUEUES; queue++)
        CHECK_EQ(values[queue], 3 * queue);
    CHECK_LE(counter("live_queues") - others, DEFAULT_MAX_QUEUES);
    return pass();
}
