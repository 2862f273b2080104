/* Says on which device a region runs if it names none.  It needs the device's maths library.  */
#include <math.h>
#include <omp.h>
#include <openacc.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    double value = argc;
    int on_device = 0;
#ifdef _OPENACC
#pragma acc serial copy(value, on_device)
    value = cbrt(8 * value), on_device = acc_on_device(acc_device_radeon);
    int device = acc_get_device_num(acc_device_radeon);
#else
#pragma omp target map(value, on_device)
    value = cbrt(8 * value), on_device = !omp_is_initial_device();
    int device = omp_get_default_device();
#endif
    if (on_device)
        printf("device %d\n", device);
    puts(value == 2 ? "PASS" : "wrong");
}
