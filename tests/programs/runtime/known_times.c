/* Stands before ROCr, and gives each kernel a time that depends only on its size: 1 ms with
   8 teams of 2 threads, and 1 ms more for each team or thread that it is away from those.  */
#include <dlfcn.h>
#include <hsa/hsa_ext_amd.h>
#include <stdlib.h>

/* The programs launch one region at a time.  */
static hsa_kernel_dispatch_packet_t region;

void hsa_queue_store_write_index_screlease(const hsa_queue_t *queue, uint64_t index)
{
    hsa_kernel_dispatch_packet_t *ring = queue->base_address;
    /* A region has its lanes in the second dimension.  */
    if (ring[(index - 1) % queue->size].grid_size_y == 64)
        region = ring[(index - 1) % queue->size];
    __typeof__(hsa_queue_store_write_index_screlease) *next = dlsym(RTLD_NEXT, __func__);
    next(queue, index);
}

hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t agent, hsa_signal_t signal,
                                                 hsa_amd_profiling_dispatch_time_t *time)
{
    __typeof__(hsa_amd_profiling_get_dispatch_time) *next = dlsym(RTLD_NEXT, __func__);
    hsa_status_t status = next(agent, signal, time);
    uint64_t frequency;
    hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &frequency);
    int teams = region.grid_size_x, threads = region.grid_size_z;
    time->end = time->start + frequency / 1000 * (1 + abs(teams - 8) + abs(threads - 2));
    return status;
}
