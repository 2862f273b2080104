/* Using an interop object waits for all that the program has put on its queue.  */
#include "rocr.h"

static hsa_queue_t *queue;

static void submit(const void *packet, uint16_t type)
{
    uint64_t index = hsa_queue_add_write_index_screlease(queue, 1);
    uint16_t *slot = (uint16_t *)queue->base_address + index % queue->size * 32;
    memcpy(slot + 1, (const uint16_t *)packet + 1, 62);
    __atomic_store_n(slot, type, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
}

static void fill_ring(hsa_signal_t done)
{
    hsa_barrier_and_packet_t first = {.dep_signal = {late_signal()}, .completion_signal = done};
    submit(&first, HSA_PACKET_TYPE_BARRIER_AND);
    for (uint32_t slot = 1; slot < queue->size; slot++)
        submit(&(hsa_barrier_and_packet_t){0}, HSA_PACKET_TYPE_BARRIER_AND);
}

/* Unlike a barrier packet, a kernel holds back only the packets that ask for it.  */
static void launch_slow_kernel(hsa_signal_t done)
{
    static const uint32_t gfx9_code[] = {
        0xb0007fff, /* s_movk_i32 s0, 0x7fff */
        0xbf8e0001, /* s_sleep 1 */
        0x80808100, /* s_sub_u32 s0, s0, 1 */
        0xbf84fffd, /* s_cbranch_scc0 -3 */
        0xbf810000, /* s_endpgm */
    };
    enum { ENTRY = 256, ENTRY_FIELD = 16 };
    char *memory = omp_calloc(1, 4 * ENTRY, ompx_gnu_pinned_mem_alloc);
    char *descriptor = memory + -(uintptr_t)memory % ENTRY;
    *(int64_t *)(descriptor + ENTRY_FIELD) = ENTRY;
    memcpy(descriptor + ENTRY, gfx9_code, sizeof gfx9_code);
    hsa_kernel_dispatch_packet_t packet = {
        .setup = 1,
        .workgroup_size_x = 1, .workgroup_size_y = 1, .workgroup_size_z = 1,
        .grid_size_x = 1, .grid_size_y = 1, .grid_size_z = 1,
        .kernel_object = (uint64_t)descriptor,
        .completion_signal = done,
    };
    submit(&packet, HSA_PACKET_TYPE_KERNEL_DISPATCH);
}

int main(int argc, char **argv)
{
    require_device();
    omp_interop_t object = omp_interop_none;
#pragma omp interop init(prefer_type("hsa"), targetsync : object)
    queue = omp_get_interop_ptr(object, omp_ipr_targetsync, NULL);
    hsa_signal_t done = new_signal();
    if (CASE("kernel"))
        launch_slow_kernel(done);
    else
        fill_ring(done);
#pragma omp interop use(object)
    CHECK_EQ(hsa_signal_load_scacquire(done), 0);
#pragma omp interop destroy(object)
    return pass();
}
