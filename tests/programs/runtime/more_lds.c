/* Stands before ROCr, and makes every kernel that has LDS ask for more than any GPU has.  */
#include <dlfcn.h>
#include <hsa/hsa.h>

void hsa_queue_store_write_index_screlease(const hsa_queue_t *queue, uint64_t index)
{
    hsa_kernel_dispatch_packet_t *ring = queue->base_address;
    if (ring[(index - 1) % queue->size].group_segment_size > 0)
        ring[(index - 1) % queue->size].group_segment_size = 1 << 20;
    __typeof__(hsa_queue_store_write_index_screlease) *next = dlsym(RTLD_NEXT, __func__);
    next(queue, index);
}
