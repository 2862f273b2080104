/* A frame of 40 MB is within a kernel's reach, but used only if there is an argument.  */
#include "device.h"

enum { N = 64, WORDS = 10000000 };

#ifdef _OPENACC
#pragma acc routine seq
#endif
__attribute__((noipa)) static int rare(int value)
{
    volatile int frame[WORDS];
    for (int i = 0; i < 20000; i += 16)
        frame[i] = value;
    return frame[16];
}

int main(int argc, char **argv)
{
    require_device();
    int values[N];
#pragma acc parallel loop gang num_gangs(N) copyout(values)
    for (int i = 0; i < N; i++)
        values[i] = argc > 1 && i == 0 ? rare(i) : i;
    for (int i = 0; i < N; i++)
        CHECK_EQ(values[i], i);
    return pass();
}
