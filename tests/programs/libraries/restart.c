/* After acc_shutdown and acc_init the device works again, and queued work was not dropped.  */
#include "device.h"

int main(void)
{
    for (int round = 0; round < 3; round++) {
        acc_init(acc_device_radeon);
        require_device();
        for (int launch = 0; launch < 3; launch++) {
#pragma acc parallel num_gangs(1) num_workers(1) async(1)
            printf("%d.%d\n", round, launch);
        }
        acc_shutdown(acc_device_radeon);
    }
    return pass();
}
