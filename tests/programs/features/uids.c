/* Prints each device's UID, which must lead back to that device.  */
#include "device.h"

int main(void)
{
    require_device();
    for (int device = 0; device < omp_get_num_devices(); device++) {
        const char *uid = omp_get_uid_from_device(device);
        CHECK_EQ(omp_get_device_from_uid(uid), device);
        puts(uid);
    }
    return pass();
}
