/* The host exits while a nowait region runs.  */
#include "device.h"

int main(void)
{
    require_device();
#pragma omp parallel num_threads(1)
    {
#pragma omp target nowait
        {
            for (volatile int round = 0; round < 200000; round++)
                ;
            puts("PASS");
        }
        exit(0);
    }
}
