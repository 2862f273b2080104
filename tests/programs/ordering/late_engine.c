/* A copy engine is held up, so that whatever fails to wait for it goes ahead.  */
#include "flag.h"
#include "rocr.h"

enum { LARGE = MIB / sizeof(int), ROWS = 32, COLUMNS = 64, SMALL = ROWS * COLUMNS };
enum direction { UP, DOWN };

static int *flag;

static void *pinned(size_t size)
{
    return omp_calloc(1, size, ompx_gnu_pinned_mem_alloc);
}

static hsa_status_t take_cpu(hsa_agent_t agent, void *cpu)
{
    hsa_device_type_t type;
    OK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    if (type == HSA_DEVICE_TYPE_CPU)
        *(hsa_agent_t *)cpu = agent;
    return HSA_STATUS_SUCCESS;
}

/* An engine takes its copies in order.  */
static void hold_engine(enum direction direction)
{
    void *host = pinned(8), *device = omp_target_alloc(8, 0);
    hsa_agent_t cpu, gpu = owner_of(device);
    OK(hsa_iterate_agents(take_cpu, &cpu));
    hsa_signal_t late = late_signal();
    if (direction == UP)
        OK(hsa_amd_memory_async_copy(device, gpu, host, cpu, 8, 1, &late, new_signal()));
    else
        OK(hsa_amd_memory_async_copy(host, cpu, device, gpu, 8, 1, &late, new_signal()));
}

static void kernel_follows_upload(int *source)
{
    int *data = omp_target_alloc(LARGE * sizeof *data, 0), *last = flag;
    source[LARGE - 1] = 7;
    hold_engine(UP);
    to_device(0, data, source, LARGE * sizeof *data);
#pragma omp target is_device_ptr(data, last)
    *last = data[LARGE - 1];
    CHECK_EQ(*last, 7);
}

static int mapped[SMALL];

static void *map_and_wait(void *unused)
{
    int *go = flag;
#pragma omp target map(to : mapped) is_device_ptr(go)
    if (!await_host(go, mapped[0]))
        __builtin_trap();
    return unused;
}

/* The construct's upload is only started, and another thread finds its data present.  */
static void download_follows_upload(int is_rectangle)
{
    static int seen[SMALL];
    size_t volume[] = {ROWS, COLUMNS / 2}, origin[] = {0, 0}, whole[] = {ROWS, COLUMNS};
    pthread_t other;
    mapped[0] = 7;
    hold_engine(UP);
    CHECK_EQ(pthread_create(&other, NULL, map_and_wait, NULL), 0);
    int *data;
    while ((data = omp_get_mapped_ptr(mapped, 0)) == NULL)
        usleep(100);
    if (is_rectangle)
        CHECK_EQ(omp_target_memcpy_rect(seen, data, sizeof *data, 2, volume, origin, origin, whole,
                                        whole, HOST, 0), 0);
    else
        from_device(0, seen, data, sizeof *data);
    CHECK_EQ(seen[0], 7);
    __atomic_store_n(flag, 7, __ATOMIC_SEQ_CST);
    pthread_join(other, NULL);
}

static int double_of(int value)
{
#pragma omp target map(value)
    value *= 2;
    return value;
}

static void *wait_a_little_later(void *unused)
{
    int *go = flag;
    usleep(100000);
#pragma omp target is_device_ptr(go)
    if (!await_flag(go, 1))
        __builtin_trap();
    return unused;
}

/* A copy back waits for its kernel's signal, so no later kernel may have that signal yet.  */
static void signal_outlives_its_download(void)
{
    pthread_t other;
    CHECK_EQ(double_of(1), 2);
    hold_engine(DOWN);
    CHECK_EQ(pthread_create(&other, NULL, wait_a_little_later, NULL), 0);
    CHECK_EQ(double_of(2), 4);
    __atomic_store_n(flag, 1, __ATOMIC_SEQ_CST);
    pthread_join(other, NULL);
}

int main(int argc, char **argv)
{
    require_device();
    flag = pinned(sizeof *flag);
    if (CASE("pageable"))
        kernel_follows_upload(calloc(LARGE, sizeof(int)));
    else if (CASE("pinned"))
        kernel_follows_upload(pinned(LARGE * sizeof(int)));
    else if (CASE("signal"))
        signal_outlives_its_download();
    else
        download_follows_upload(CASE("rectangle"));
    return pass();
}
