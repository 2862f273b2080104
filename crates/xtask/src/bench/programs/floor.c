/* The floor: bare AQL dispatches, and bare copies of pinned memory, through ROCr alone.
   The kernel's code object is in the file whose name is this program's with ".co" added.  */
#include <fcntl.h>
#include <hsa/hsa.h>

#include "harness.h"

#define CHECK(call)                                       \
    do {                                                  \
        hsa_status_t status = (call);                     \
        if (status != HSA_STATUS_SUCCESS)                 \
            fail("%s failed with %#x", #call, status);    \
    } while (0)

enum { RING_PACKETS = 256, SMALL_ARRAY_BYTES = 128 };

static hsa_agent_t gpu;
static hsa_region_t pinned_region, device_region;
static hsa_queue_t *queue;
static hsa_signal_t done;
static uint64_t kernel;
static size_t size;
static void *pinned, *on_device;

static hsa_status_t note_gpu(hsa_agent_t agent, void *unused)
{
    hsa_device_type_t type;
    CHECK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    if (type == HSA_DEVICE_TYPE_GPU && gpu.handle == 0)
        gpu = agent;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t note_region(hsa_region_t region, void *unused)
{
    hsa_region_segment_t segment;
    uint32_t flags;
    CHECK(hsa_region_get_info(region, HSA_REGION_INFO_SEGMENT, &segment));
    if (segment != HSA_REGION_SEGMENT_GLOBAL)
        return HSA_STATUS_SUCCESS;
    CHECK(hsa_region_get_info(region, HSA_REGION_INFO_GLOBAL_FLAGS, &flags));
    if (flags & HSA_REGION_GLOBAL_FLAG_KERNARG && pinned_region.handle == 0)
        pinned_region = region;
    if (flags & HSA_REGION_GLOBAL_FLAG_COARSE_GRAINED && device_region.handle == 0)
        device_region = region;
    return HSA_STATUS_SUCCESS;
}

static void load_kernel(const char *program)
{
    char *path;
    int file = asprintf(&path, "%s.co", program) < 0 ? -1 : open(path, O_RDONLY);
    if (file < 0)
        fail("cannot open %s.co: %m", program);

    hsa_code_object_reader_t reader;
    hsa_executable_t executable;
    hsa_executable_symbol_t symbol;
    CHECK(hsa_code_object_reader_create_from_file(file, &reader));
    CHECK(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL,
                                    &executable));
    CHECK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
    CHECK(hsa_executable_freeze(executable, NULL));
    CHECK(hsa_executable_get_symbol_by_name(executable, "empty.kd", &gpu, &symbol));
    CHECK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT,
                                         &kernel));
}

static void set_up(const char *program)
{
    CHECK(hsa_init());
    CHECK(hsa_iterate_agents(note_gpu, NULL));
    if (gpu.handle == 0)
        fail("ROCr finds no GPU");
    CHECK(hsa_agent_iterate_regions(gpu, note_region, NULL));
    CHECK(hsa_queue_create(gpu, RING_PACKETS, HSA_QUEUE_TYPE_MULTI, NULL, NULL, UINT32_MAX,
                           UINT32_MAX, &queue));
    CHECK(hsa_signal_create(0, 0, NULL, &done));
    load_kernel(program);
}

static void allocate(size_t bytes)
{
    size = bytes;
    CHECK(hsa_memory_allocate(pinned_region, size, &pinned));
    CHECK(hsa_memory_allocate(device_region, size, &on_device));
    memset(pinned, 1, size);
}

/* One wave, with the fences that any kernel needs whose results the host will read.  */
static void dispatch(void)
{
    const uint16_t header = HSA_PACKET_TYPE_KERNEL_DISPATCH << HSA_PACKET_HEADER_TYPE
                            | HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE
                            | HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    hsa_signal_store_relaxed(done, 1);
    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    hsa_kernel_dispatch_packet_t *packet = queue->base_address;
    packet += index % queue->size;
    *packet = (hsa_kernel_dispatch_packet_t){
        .header = HSA_PACKET_TYPE_INVALID << HSA_PACKET_HEADER_TYPE,
        .setup = 1 << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS,
        .workgroup_size_x = 64,
        .workgroup_size_y = 1,
        .workgroup_size_z = 1,
        .grid_size_x = 64,
        .grid_size_y = 1,
        .grid_size_z = 1,
        .kernel_object = kernel,
        .completion_signal = done,
    };
    __atomic_store_n(&packet->header, header, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
    while (hsa_signal_load_scacquire(done) != 0)
        ;
}

static void upload(void)
{
    CHECK(hsa_memory_copy(on_device, pinned, size));
}

static void download(void)
{
    CHECK(hsa_memory_copy(pinned, on_device, size));
}

/* libgomp uploads small arrays together with their addresses, and downloads each alone.  */
static void dispatch_with_arrays(void)
{
    upload();
    dispatch();
    for (int array = 0; array < 3; array++)
        download();
}

static void dispatch_with_address(void)
{
    upload();
    dispatch();
}

static void dispatch_case(long unused)
{
    measure(dispatch, 1);
}

static void arrays_case(long unused)
{
    allocate(SMALL_ARRAY_BYTES);
    measure(dispatch_with_arrays, 1);
}

static void present_case(long unused)
{
    allocate(sizeof(void *));
    measure(dispatch_with_address, 1);
}

static void upload_case(long bytes)
{
    allocate(bytes);
    measure(upload, 1);
}

static void download_case(long bytes)
{
    allocate(bytes);
    upload();
    measure(download, 1);
}

int main(int argc, char **argv)
{
    static const struct benchmark_case cases[] = {
        {"dispatch", dispatch_case}, {"arrays", arrays_case},     {"present", present_case},
        {"upload", upload_case},     {"download", download_case},
    };
    set_up(argv[0]);
    run_case(cases, COUNT(cases), argc, argv);
}
