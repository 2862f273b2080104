/* A queued kernel sees its scalars as they were at the launch.

   libgomp passes them as queued copies from a temporary on the stack, which does not last.  */
#include "device.h"
#include "flag.h"

enum { STEPS = 10 };

int main(void)
{
    require_device();
    int closed = 0, open = 1, seen[STEPS] = {0};
    int *gate = acc_malloc(sizeof *gate);
    acc_memcpy_to_device(gate, &closed, sizeof closed);

#pragma acc data copy(seen)
    {
#pragma acc parallel num_gangs(1) num_workers(1) deviceptr(gate) async(1)
        await_flag(gate, 1);
        for (int step = 0; step < STEPS; step++) {
#pragma acc parallel num_gangs(1) num_workers(1) present(seen) firstprivate(step) async(1)
            seen[step] += step + 1;
        }
        acc_memcpy_to_device(gate, &open, sizeof open);
        acc_wait(1);
    }
    for (int step = 0; step < STEPS; step++)
        CHECK_EQ(seen[step], step + 1);
    return pass();
}
