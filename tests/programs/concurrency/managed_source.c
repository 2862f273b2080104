/* A queued copy sees what an earlier queued kernel has written to managed or pinned memory.  */
#include "device.h"
#include "flag.h"

int main(int argc, char **argv)
{
    require_device();
    int closed = 0, open = 1, copied = 0;
    int *gate = acc_malloc(sizeof *gate), *copy = acc_malloc(sizeof *copy);
    int *source = omp_alloc(sizeof *source, CASE("pinned") ? ompx_gnu_pinned_mem_alloc
                                                           : ompx_gnu_managed_mem_alloc);
    CHECK(omp_target_is_accessible(source, sizeof *source, 0));
    *source = 1;
    acc_memcpy_to_device(gate, &closed, sizeof closed);

#pragma acc parallel num_gangs(1) num_workers(1) deviceptr(gate, source) async(1)
    *source = await_host(gate, 1) ? 2 : -1;
    acc_memcpy_to_device_async(copy, source, sizeof *source, 1);

    acc_memcpy_to_device(gate, &open, sizeof open);
    acc_wait(1);
    acc_memcpy_from_device(&copied, copy, sizeof copied);
    CHECK_EQ(copied, 2);
    return pass();
}
