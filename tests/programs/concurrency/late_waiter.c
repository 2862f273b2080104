/* A queue reaches its wait for another long after that one has moved on.  */
#include "device.h"
#include "flag.h"

/* Enough to wrap around any ring that might hold a queue's entries.  */
enum { LATER_ENTRIES = 1100 };

int main(void)
{
    require_device();
    enum { GATE, PRODUCT, RESULT, SCRATCH, CELLS };
    int cells[CELLS] = {0}, one = 1;
    int *device = acc_malloc(sizeof cells);
    acc_memcpy_to_device(device, cells, sizeof cells);

#pragma acc parallel num_gangs(1) num_workers(1) deviceptr(device) async(2)
    device[RESULT] = await_host(&device[GATE], 1);
#pragma acc parallel num_gangs(1) num_workers(1) deviceptr(device) async(1)
    device[PRODUCT] = 41;
#pragma acc parallel num_gangs(1) num_workers(1) deviceptr(device) wait(1) async(2)
    device[RESULT] += device[PRODUCT];

    for (int entry = 0; entry < LATER_ENTRIES; entry++)
        acc_memcpy_to_device_async(&device[SCRATCH], &one, sizeof one, 1);
    acc_wait(1);
    CHECK(!acc_async_test(2));

    acc_memcpy_to_device(&device[GATE], &one, sizeof one);
    acc_wait(2);
    acc_memcpy_from_device(cells, device, sizeof cells);
    CHECK_EQ(cells[RESULT], 42);
    return pass();
}
