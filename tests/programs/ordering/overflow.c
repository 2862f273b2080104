/* A short kernel overflows its stack, which shows only if its guard was painted first.  */
#include "device.h"

static int deep(int levels)
{
    volatile int frame[64];
    for (int i = 0; i < 64; i += 16)
        frame[i] = levels;
    return levels ? deep(levels - 1) + frame[0] : 0;
}

int main(void)
{
    require_device();
    int levels = 68;
#pragma omp target map(levels)
    levels = deep(levels);
    return pass();
}
