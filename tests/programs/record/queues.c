/* OpenACC kernels and copies on several queues at once, with a variable on the device.  */
#include "device.h"

enum { QUEUES = 3, ROUNDS = 3, COUNT = 5000 };

int increment = 2;
#pragma acc declare copyin(increment)

static int data[QUEUES][COUNT];

static __attribute__((noinline)) void advance(int *row, int queue)
{
#pragma acc parallel loop async(queue) num_gangs(2) num_workers(2) present(row[:COUNT])
    for (int i = 0; i < COUNT; i++)
        row[i] += acc_on_device(acc_device_radeon) ? increment + i : -1;
#pragma acc update async(queue) self(row[:COUNT])
}

int main(void)
{
#pragma acc data copyin(data)
    {
        for (int round = 0; round < ROUNDS; round++)
            for (int queue = 0; queue < QUEUES; queue++)
                advance(data[queue], queue);
#pragma acc wait
    }
    for (int queue = 0; queue < QUEUES; queue++)
        CHECK_EQ(data[queue][COUNT - 1], ROUNDS * (COUNT + 1));
    return pass();
}
