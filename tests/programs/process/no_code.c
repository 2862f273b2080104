/* Built without device code.  Runs a region on mapped data, unless built with ONLY_MEMORY.  */
#include <omp.h>

#include "check.h"

#ifdef OTHER_IMAGES
void GOMP_offload_register_ver(void);
void (*registration)(void) = GOMP_offload_register_ver;
#endif

int NAME(void)
{
    int value = 0;
#ifdef ONLY_MEMORY
    void *block = omp_target_alloc(sizeof value, 0);
    CHECK(omp_get_num_devices() > 0 && block != NULL);
    omp_target_free(block, 0);
#else
#pragma omp target data map(value)
#pragma omp target map(value)
    puts("ran on the host");
#endif
    return pass();
}
