/* The host dereferences a device pointer.  */
#include "device.h"

int main(void)
{
    require_device();
    volatile int *block = omp_target_alloc(sizeof *block, 0);
    *block = 1;
    return pass();
}
