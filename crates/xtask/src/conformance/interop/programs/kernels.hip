#include <hip/hip_runtime.h>

#include "kernels.h"

__global__ void add(int *data, int count, int amount)
{
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        data[i] += amount;
}

__global__ void wait_for(int *gate)
{
    while (!__hip_atomic_load(gate, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM))
        __builtin_amdgcn_s_sleep(100);
}

hipError_t queue_add(hipStream_t stream, int *data, int count, int amount)
{
    add<<<1, 64, 0, stream>>>(data, count, amount);
    return hipGetLastError();
}

hipError_t queue_wait(hipStream_t stream, int *gate)
{
    wait_for<<<1, 1, 0, stream>>>(gate);
    return hipGetLastError();
}
