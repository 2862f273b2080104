/* Pointers pass both ways between OpenACC and HIP.  */
#include "device.h"
#include "kernels.h"
#include "series.h"

static void hip_add(int *data, int count, int amount)
{
    HIP(queue_add(NULL, data, count, amount));
    HIP(hipDeviceSynchronize());
}

static void our_pointers(int count)
{
    int *data = series(count, 0);
#pragma acc data copy(data[:count])
    {
#pragma acc parallel loop async(1) num_gangs(2) present(data[:count])
        for (int i = 0; i < count; i++)
            data[i] += 1;
#pragma acc wait(1)
#pragma acc host_data use_device(data)
        hip_add(data, count, 10);
#pragma acc parallel loop num_gangs(2) present(data[:count])
        for (int i = 0; i < count; i++)
            data[i] += 100;
    }
    CHECK_SERIES(data, count, 111);
}

static void hips_pointers(int count)
{
    size_t size = count * sizeof(int);
    int *block, *data = series(count, 0);
    HIP(hipMalloc((void **)&block, size));
    acc_memcpy_to_device_async(block, data, size, 1);
#pragma acc parallel loop async(1) num_gangs(2) deviceptr(block)
    for (int i = 0; i < count; i++)
        block[i] += 1;
    acc_wait(1);
    hip_add(block, count, 10);

    acc_map_data(data, block, size);
#pragma acc parallel loop async(2) num_gangs(2) present(data[:count])
    for (int i = 0; i < count; i++)
        data[i] += 100;
#pragma acc update self(data[:count]) async(2)
    acc_wait(2);
    CHECK_SERIES(data, count, 111);
    acc_unmap_data(data);

    HIP(hipMemcpy(fill(data, count, 0), block, size, hipMemcpyDeviceToHost));
    CHECK_SERIES(data, count, 111);
    HIP(hipFree(block));
}

int main(int argc, char **argv)
{
    /* Here HIP starts ROCr; in the other programs the plugin does.  */
    HIP(hipInit(0));
    require_device();
    CHECK(CASE("ours") || CASE("hips"));
    void (*test)(int) = CASE("ours") ? our_pointers : hips_pointers;
    test(SMALL);
    test(LARGE);
    return pass();
}
