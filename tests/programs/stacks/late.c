/* A recursive kernel runs well many times, and then goes just beyond a stack of 32 KiB.  It harms
   no other thread, so only the guard can tell.  The argument says how that last launch is made.  */
#include "device.h"
#include "flag.h"

enum { SHALLOW = 2, DEEP = 33 };

#ifdef _OPENACC
#pragma acc routine seq
#endif
__attribute__((noipa)) static int descend(int depth)
{
    volatile char frame[1000];
    frame[0] = frame[999] = 1;
    int below = depth > 1 ? descend(depth - 1) : 0;
    return below + frame[below % 2 * 999];
}

static int result, never;

static void dive(int depth, int in_background, int hang)
{
#ifdef _OPENACC
    int queue = in_background ? 1 : acc_async_sync;
#pragma acc serial copy(result) copyin(never) async(queue)
#else
#pragma omp target map(result) map(to : never) nowait
#endif
    {
        result = descend(depth);
        while (hang && !await_flag(&never, 1))
            ;
    }
#ifndef _OPENACC
    if (!in_background) {
#pragma omp taskwait
    }
#endif
}

int main(int argc, char **argv)
{
    require_device();
    for (int launch = 0; launch < 100; launch++) {
        dive(SHALLOW, 0, 0);
        CHECK_EQ(result, SHALLOW);
    }
    if (CASE("shallow"))
        return pass();
    dive(DEEP, CASE("background"), CASE("hang"));
    if (CASE("background"))
        return 0;
    CHECK_EQ(result, DEEP);
    return pass();
}
