/* Says how many devices there are, and where a region runs on each one named as an argument.  */
#include "device.h"

int main(int argc, char **argv)
{
    printf("%d devices\n", omp_get_num_devices());
    for (int i = 1; i < argc; i++) {
        int device = atoi(argv[i]), on_host = 1;
#pragma omp target device(device) map(tofrom : on_host)
        on_host = omp_is_initial_device();
        printf("%d ran on the %s\n", device, on_host ? "host" : "device");
    }
    return pass();
}
