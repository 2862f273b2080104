/* Work that succeeds only if its parts are on the device at the same time.  */
#include <pthread.h>

#include "device.h"
#include "flag.h"

enum { PARTIES = 3 };

/* In device memory: the flag to meet at, then each party's verdict.  */
static int *shared;

#ifdef _OPENACC
static void async_queues(int *flags)
{
    for (int party = 1; party <= PARTIES; party++) {
#pragma acc parallel num_gangs(1) num_workers(1) deviceptr(flags) async(party)
        flags[party] = meet(flags, PARTIES);
    }
    acc_wait_all();
}

/* A kernel announces itself, then waits for a small, a large and a queued copy.  */
static void copies(int *flags)
{
    enum { LARGE = MIB };
    static int ones[LARGE];
    int *inbox = acc_malloc(sizeof ones);
    acc_memcpy_to_device(inbox, ones, sizeof ones);
    for (int i = 0; i < LARGE; i++)
        ones[i] = 1;

#pragma acc parallel num_gangs(1) num_workers(1) deviceptr(flags, inbox) async(1)
    {
        __atomic_store_n(flags, 1, __ATOMIC_SEQ_CST);
        flags[1] = await_flag(inbox, 1);
        flags[2] = await_flag(inbox + 1, 1);
        flags[3] = await_flag(inbox + LARGE - 1, 1);
    }
    for (int started = 0; !started; usleep(1000))
        acc_memcpy_from_device(&started, flags, sizeof started);
    acc_memcpy_to_device(inbox, ones, sizeof *ones);
    acc_memcpy_to_device_async(inbox + 1, ones, sizeof *ones, 2);
    acc_memcpy_to_device(inbox + 2, ones, sizeof ones - 2 * sizeof *ones);
    acc_wait_all();
}
#else
static void nowait_regions(int *flags)
{
#pragma omp parallel num_threads(1)
    for (int party = 1; party <= PARTIES; party++) {
#pragma omp target nowait is_device_ptr(flags)
        flags[party] = meet(flags, PARTIES);
    }
}

static void *region_of_a_thread(void *number)
{
    int *flags = shared, party = (long)number;
#pragma omp target is_device_ptr(flags)
    flags[party] = meet(flags, PARTIES);
    return NULL;
}

static void host_threads(void)
{
    pthread_t threads[PARTIES];
    for (long i = 0; i < PARTIES; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, region_of_a_thread, (void *)(i + 1)), 0);
    for (int i = 0; i < PARTIES; i++)
        pthread_join(threads[i], NULL);
}
#endif

int main(int argc, char **argv)
{
    require_device();
    int flags[1 + PARTIES] = {0};
    shared = omp_target_alloc(sizeof flags, 0);
    to_device(0, shared, flags, sizeof flags);

#ifdef _OPENACC
    CASE("queues") ? async_queues(shared) : copies(shared);
#else
    CASE("nowait") ? nowait_regions(shared) : host_threads();
#endif

    from_device(0, flags, shared, sizeof flags);
    for (int party = 1; party <= PARTIES; party++)
        CHECK_EQ(flags[party], 1);
    return pass();
}
