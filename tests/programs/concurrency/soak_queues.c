/* The OpenACC part of soak.c: a library, since one image cannot mix OpenACC with OpenMP.  */
#include <openacc.h>

/* These copies take no lock in libgomp, so they meet other threads' on the shared pages.  */
unsigned queued_sum(int device, int queue, unsigned *data, size_t size, int count)
{
    acc_set_device_num(device, acc_device_radeon);
    unsigned *block = acc_malloc(size), sum = 0;
    acc_memcpy_to_device(block, data, size);
    acc_memcpy_to_device_async(block, data, size, queue);
#pragma acc parallel num_gangs(1) num_workers(1) deviceptr(block) async(queue)
    for (int i = 1; i < count; i++)
        block[0] += block[i];
    acc_memcpy_from_device_async(&sum, block, sizeof sum, queue);
    acc_wait(queue);
    acc_free(block);
    return sum;
}
