/* HIP's side of the tests.  GCC cannot compile its kernels, so they are a library of their own.  */
#ifndef KERNELS_H
#define KERNELS_H

#include <hip/hip_runtime_api.h>

#define HIP(call) CHECK_EQ(call, hipSuccess)

#ifdef __cplusplus
extern "C" {
#endif

/* Queues a kernel that adds AMOUNT to COUNT integers.  */
hipError_t queue_add(hipStream_t stream, int *data, int count, int amount);

/* Queues a kernel that lasts until *GATE is set.  */
hipError_t queue_wait(hipStream_t stream, int *gate);

#ifdef __cplusplus
}
#endif

#endif
