/* Work on two OpenACC queues, before and after a restart of the device.  */
#include "device.h"

int main(void)
{
    for (int life = 0; life < 2; life++) {
        acc_init(acc_device_radeon);
        int done[2][64] = {0};
        for (int queue = 0; queue < 2; queue++) {
            int *mine = done[queue];
#pragma acc serial copy(mine[:64]) async(queue)
            mine[0] = acc_on_device(acc_device_radeon);
        }
        acc_wait_all();
        CHECK(done[0][0] && done[1][0]);
        acc_shutdown(acc_device_radeon);
    }
    return pass();
}
