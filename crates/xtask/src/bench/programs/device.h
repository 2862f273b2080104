/* libgomp falls back to the host in silence, which would make for fine figures.  */
#ifndef DEVICE_H
#define DEVICE_H

#ifdef _OPENACC
#include <openacc.h>
#else
#include <omp.h>
#endif

#include "harness.h"

/* Only the host sets the flag, so this works on a device that skips kernels too.  */
static inline void require_device(void)
{
    int on_host = 0;
#ifdef _OPENACC
#pragma acc serial copy(on_host)
    on_host = acc_on_device(acc_device_host);
#else
#pragma omp target map(tofrom : on_host)
    on_host = omp_is_initial_device();
#endif
    if (on_host)
        fail("the region ran on the host");
}

#endif
