/* Device output keeps its place among the host's.  */
#include "device.h"

int main(void)
{
    require_device();

    printf("host first\n");
    int number = -42;
    double real = 2.5;
#pragma omp target
    {
        assert_on_device();
        printf("device %d %.3f %s %#lx 100%%\n", number, real, "text", 1L << 40);
    }

    printf("the host starts a line, ");
#pragma omp target
    printf("the device ends it\n");
    printf("host again\n");

    /* Longer than one slot of the console ring.  */
#pragma omp target
    printf("%0300d\n", number);
    return pass();
}
