/* Proof that code runs on the device: libgomp falls back to the host in silence.  */
#ifndef DEVICE_H
#define DEVICE_H

#include <omp.h>
#include <openacc.h>

#include "check.h"

#define HOST omp_get_initial_device()

static inline void require_device(void)
{
    int on_device = 0;
#ifdef _OPENACC
#pragma acc serial copyout(on_device)
    on_device = acc_on_device(acc_device_radeon);
#else
#pragma omp target map(from : on_device)
    on_device = !omp_is_initial_device();
#endif
    if (!on_device)
        FAIL("ran on the host");
}

/* For use in a region, since OpenMP can fall back one region at a time.  */
static inline void assert_on_device(void)
{
    if (omp_is_initial_device())
        __builtin_trap();
}

static inline void to_device(int device, void *target, const void *source, size_t size)
{
    CHECK_EQ(omp_target_memcpy(target, (void *)source, size, 0, 0, device, HOST), 0);
}

static inline void from_device(int device, void *target, const void *source, size_t size)
{
    CHECK_EQ(omp_target_memcpy(target, (void *)source, size, 0, 0, HOST, device), 0);
}

#endif
