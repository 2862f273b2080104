/* Recursive kernels on six queues wait for each other, so no check of guards may hold one back.  */
#include "device.h"
#include "flag.h"

enum { PARTIES = 6 };

#pragma acc routine seq
__attribute__((noipa)) static int descend(int *arrivals, int depth)
{
    volatile int met = depth > 0 ? descend(arrivals, depth - 1) : meet(arrivals, PARTIES);
    return met;
}

int main(void)
{
    require_device();
    int arrivals[1] = {0}, met[1] = {0};
#pragma acc data copy(arrivals, met)
    {
        for (int party = 0; party < PARTIES; party++)
#pragma acc serial present(arrivals, met) async(party)
            __atomic_fetch_add(met, descend(arrivals, 3), __ATOMIC_SEQ_CST);
#pragma acc wait
    }
    CHECK_EQ(met[0], PARTIES);
    return pass();
}
