/* A region that waits behind a kernel with no teams does not yet count its own.  */
#include <pthread.h>

#include "device.h"
#include "flag.h"

static void *release(void *flag)
{
    usleep(100000);
#pragma omp target teams num_teams(2) is_device_ptr(flag)
    __atomic_store_n((int *)flag, 1, __ATOMIC_SEQ_CST);
    return NULL;
}

int main(void)
{
    require_device();
    int *flag = omp_target_alloc(sizeof *flag, 0);
    pthread_t other;
    to_device(0, flag, (int[]){0}, sizeof *flag);
#pragma omp target nowait is_device_ptr(flag)
    if (!await_host(flag, 1))
        __builtin_trap();
#pragma omp target teams num_teams(4) nowait
    (void)omp_get_team_num();
    CHECK_EQ(pthread_create(&other, NULL, release, flag), 0);
#pragma omp taskwait
    pthread_join(other, NULL);
    return pass();
}
