/* Pointers pass both ways between OpenMP and HIP.  */
#include "device.h"
#include "kernels.h"
#include "series.h"

int variable[SMALL];
#pragma omp declare target enter(variable)

static void omp_add(int *block, int count, int amount)
{
#pragma omp target teams distribute parallel for simd num_teams(2) is_device_ptr(block)
    for (int i = 0; i < count; i++)
        block[i] += amount;
}

static void hip_add(int *block, int count, int amount)
{
    HIP(queue_add(NULL, block, count, amount));
    HIP(hipDeviceSynchronize());
}

static void hip_copy(void *target, const void *source, size_t size, hipMemcpyKind kind)
{
    HIP(hipMemcpy(target, source, size, kind));
    HIP(hipDeviceSynchronize());
}

static int *our_block(int count, int start)
{
    int *block = omp_target_alloc(count * sizeof(int), 0), *data = series(count, start);
    CHECK(block);
    to_device(0, block, data, count * sizeof(int));
    free(data);
    return block;
}

static int *hips_block(int count, int start)
{
    int *block, *data = series(count, start);
    HIP(hipMalloc((void **)&block, count * sizeof(int)));
    hip_copy(block, data, count * sizeof(int), hipMemcpyHostToDevice);
    free(data);
    return block;
}

static int *fetch(const int *block, int count)
{
    int *data = series(count, -1);
    from_device(0, data, block, count * sizeof(int));
    return data;
}

static void ours_in_kernels(int count)
{
    int *block = our_block(count, 0);
    hip_add(block, count, 1);
    omp_add(block, count, 10);
    int *data = fetch(block, count);
    CHECK_SERIES(data, count, 11);

    /* These two share a block, so one pointer is to its middle.  */
    int *other = series(count, 5);
#pragma omp target data map(data[:count], other[:count]) use_device_ptr(data, other)
    {
        omp_add(data, count, 100);
        hip_add(data, count, 1000);
        hip_add(other, count, 1);
    }
    CHECK_SERIES(data, count, 1111);
    CHECK_SERIES(other, count, 6);

    fill(variable, SMALL, 3);
#pragma omp target update to(variable)
    hip_add(omp_get_mapped_ptr(variable, 0), SMALL, 1);
#pragma omp target update from(variable)
    CHECK_SERIES(variable, SMALL, 4);
}

/* The only copies that HIP makes of our memory without touching it from the host.  */
static void ours_in_device_copies(int count)
{
    int *ours = our_block(count, 1), *hips = hips_block(count, 0);
    hipPointerAttribute_t attributes;
    HIP(hipPointerGetAttributes(&attributes, ours + 1));
    CHECK_EQ(attributes.type, hipMemoryTypeDevice);

    hip_copy(hips, ours, count * sizeof(int), hipMemcpyDeviceToDevice);
    hip_add(hips, count, 10);
    hip_copy(ours, hips, count * sizeof(int), hipMemcpyDeviceToDevice);
    int *data = fetch(ours, count);
    CHECK_SERIES(data, count, 11);
}

/* These need a large BAR.  */
static void ours_in_host_copies(int count)
{
    size_t size = count * sizeof(int);
    int *first = our_block(count, 0), *second = our_block(count, 0), *data = series(count, 1);
    hip_copy(first, data, size, hipMemcpyHostToDevice);
    omp_add(first, count, 10);
    hip_copy(second, first, size, hipMemcpyDeviceToDevice);
    omp_add(second, count, 100);
    hip_copy(data, second, size, hipMemcpyDeviceToHost);
    CHECK_SERIES(data, count, 111);

    HIP(hipMemset(second, 0, size));
    HIP(hipDeviceSynchronize());
    data = fetch(second, count);
    for (int i = 0; i < count; i++)
        CHECK_EQ(data[i], 0);
}

static void hips_in_regions(int count)
{
    size_t size = count * sizeof(int);
    int *block = hips_block(count, 0), *data = series(count, -1);
    omp_add(block, count, 1);
    hip_add(block, count, 10);

    CHECK_EQ(omp_target_associate_ptr(data, block, size, 0, 0), 0);
#pragma omp target teams distribute parallel for simd num_teams(2) nowait map(always, from : data[:count])
    for (int i = 0; i < count; i++)
        data[i] += 100;
#pragma omp taskwait
    CHECK_SERIES(data, count, 111);
    CHECK_EQ(omp_target_disassociate_ptr(data, 0), 0);

    hip_copy(fill(data, count, -1), block, size, hipMemcpyDeviceToHost);
    CHECK_SERIES(data, count, 111);
    HIP(hipFree(block));
}

static void hips_in_copies(int count)
{
    size_t size = count * sizeof(int);
    int *hips = hips_block(count, 0), *ours = our_block(count, 0), *data = series(count, 1);
    to_device(0, hips, data, size);
    hip_add(hips, count, 10);
    CHECK_EQ(omp_target_memcpy(ours, hips, size, 0, 0, 0, 0), 0);
    omp_add(ours, count, 100);
    CHECK_EQ(omp_target_memcpy(hips, ours, size, 0, 0, 0, 0), 0);
    data = fetch(hips, count);
    CHECK_SERIES(data, count, 111);

    /* The right halves of two rows.  */
    size_t quarter = count / 4, volume[] = {2, quarter}, whole[] = {2, 2 * quarter};
    size_t corner[] = {0, 0}, middle[] = {0, quarter};
    CHECK_EQ(omp_target_memcpy_rect(data, hips, sizeof(int), 2, volume, corner, middle, volume,
                                    whole, HOST, 0),
             0);
    CHECK_SERIES(data, quarter, 111 + quarter);
    CHECK_SERIES(data + quarter, quarter, 111 + 3 * quarter);

    CHECK(omp_target_memset(hips, 0, size, 0) == hips);
    hip_copy(data, hips, size, hipMemcpyDeviceToHost);
    for (int i = 0; i < count; i++)
        CHECK_EQ(data[i], 0);
}

/* A large copy of ours pins and unpins host pages, which must leave HIP's hold on them intact.  */
static void hips_host_memory(int count)
{
    size_t size = count * sizeof(int);
    int *pinned, *managed, *registered = malloc(size), *alias;
    HIP(hipHostMalloc((void **)&pinned, size, hipHostMallocDefault));
    HIP(hipMallocManaged((void **)&managed, size, hipMemAttachGlobal));
    HIP(hipHostRegister(registered, size, hipHostRegisterDefault));
    HIP(hipHostGetDevicePointer((void **)&alias, registered, 0));
    int *kinds[][2] = {{pinned, pinned}, {managed, managed}, {registered, alias}};
    for (int kind = 0; kind < LENGTH(kinds); kind++) {
        int *data = fill(kinds[kind][0], count, 0), *for_device = kinds[kind][1];
#pragma omp target data map(data[:count]) use_device_ptr(data)
        omp_add(data, count, 1);
        hip_add(for_device, count, 10);
        omp_add(for_device, count, 100);
        CHECK_SERIES(data, count, 111);
    }
    HIP(hipHostUnregister(registered));
    HIP(hipFree(managed));
    HIP(hipHostFree(pinned));
}

static void reset(int count)
{
    int *block = our_block(count, 0);
    hip_add(block, count, 1);
    HIP(hipDeviceReset());
    omp_add(block, count, 10);
    hip_add(block, count, 100);
    int *data = fetch(block, count);
    CHECK_SERIES(data, count, 111);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(int count);
    } cases[] = {
        {"ours-in-kernels", ours_in_kernels},
        {"ours-in-device-copies", ours_in_device_copies},
        {"ours-in-host-copies", ours_in_host_copies},
        {"hips-in-regions", hips_in_regions},
        {"hips-in-copies", hips_in_copies},
        {"hips-host-memory", hips_host_memory},
        {"reset", reset},
    };
    require_device();
    for (int i = 0; i < LENGTH(cases); i++)
        if (CASE(cases[i].name)) {
            cases[i].run(SMALL);
            cases[i].run(LARGE);
            return pass();
        }
    FAIL("no such case");
}
