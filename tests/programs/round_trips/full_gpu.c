/* A copy cannot run while a kernel fills the GPU, and that kernel waits for the host.  The host
   first waits for an earlier kernel on the copy's queue.  */
#include "device.h"
#include "emulator.h"

static void hold_until(int *flag, int gangs, int queue)
{
    long before = counter("kernels");
#pragma acc parallel loop gang worker num_gangs(gangs) num_workers(16) deviceptr(flag) async(queue)
    for (int i = 0; i < 128 * gangs; i++)
        while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE))
            ;
    while (counter("kernels") == before)
        usleep(1000);
}

int main(void)
{
    require_device();
    int *flags = omp_calloc(2, sizeof *flags, ompx_gnu_managed_mem_alloc);
    int in[4] = {1, 2, 3, 4}, out;
    hold_until(flags, 1, 1);
    acc_wait_async(1, 2);
    hold_until(flags + 1, 32, 3);
    usleep(200000);
#pragma acc serial copyin(in) copyout(out) async(1)
    out = in[3];
    usleep(200000);
    __atomic_store_n(flags, 1, __ATOMIC_RELEASE);
    acc_wait(2);
    __atomic_store_n(flags + 1, 1, __ATOMIC_RELEASE);
    acc_wait_all();
    CHECK_EQ(out, 4);
    return pass();
}
