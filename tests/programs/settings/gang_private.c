/* A kernel that needs LDS of its own.  */
#include "device.h"

enum { GANGS = 2, N = 1000 };

int main(void)
{
    require_device();
    int sums[GANGS];
#pragma acc parallel num_gangs(GANGS) num_workers(4) copyout(sums)
    {
        int cache[N];
#pragma acc loop gang
        for (int gang = 0; gang < GANGS; gang++) {
#pragma acc loop worker
            for (int i = 0; i < N; i++)
                cache[i] = i + gang;
            sums[gang] = 0;
            for (int i = 0; i < N; i++)
                sums[gang] += cache[i];
        }
    }
    for (int gang = 0; gang < GANGS; gang++)
        CHECK_EQ(sums[gang], N * (N - 1) / 2 + N * gang);
    return pass();
}
