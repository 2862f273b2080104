/* An image with a thousand kernels runs the right one each time, at no cost in driver memory.  */
#include "device.h"
#include "emulator.h"
#include "repeat.h"

#define THOUSAND(f)                                                            \
    HUNDRED(f, 10) HUNDRED(f, 11) HUNDRED(f, 12) HUNDRED(f, 13) HUNDRED(f, 14) \
    HUNDRED(f, 15) HUNDRED(f, 16) HUNDRED(f, 17) HUNDRED(f, 18) HUNDRED(f, 19)

#define DEFINE(n)                                            \
    static int kernel##n(void)                               \
    {                                                        \
        int result;                                          \
        _Pragma("omp target map(from : result)") result = n; \
        return result;                                       \
    }
#define NAME(n) kernel##n,

THOUSAND(DEFINE)

int main(void)
{
    require_device();
    int (*const kernels[])(void) = {THOUSAND(NAME)};
    long ioctls = memory_ioctls(), launches = counter("kernels");
    for (int i = 0; i < LENGTH(kernels); i++)
        CHECK_EQ(kernels[i](), 1000 + i);
    CHECK_EQ(counter("kernels") - launches, 1000);
    CHECK_EQ(memory_ioctls(), ioctls);
    return pass();
}
