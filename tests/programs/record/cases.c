/* One kernel for each situation that a recording has to deal with.  */
#include "device.h"
#include "flag.h"

#define KERNEL static __attribute__((noinline)) void

#pragma omp declare target
int teams_seen[4];
static int *on_heap;
#pragma omp end declare target

/* Among several teams, the block's address would depend on whose malloc came first.  */
KERNEL reserve_heap(void)
{
#pragma omp target
    on_heap = calloc(8, sizeof *on_heap);
}

/* With another number of teams, it leaves a difference in each kind of place.  */
KERNEL count_teams(void)
{
    int numbers[100] = {0};
    reserve_heap();
#pragma omp target teams thread_limit(1) map(tofrom : numbers)
    if (omp_get_team_num() == 0) {
        int teams = omp_get_num_teams();
        numbers[10] = teams;
        teams_seen[3] = 100 + teams;
        on_heap[5] = 200 + teams;
        printf("%d teams\n", teams);
    }
    CHECK(numbers[10] > 1);
}

/* As a reduction does, it rounds differently with another number of teams.  */
KERNEL round_off(void)
{
    double result;
#pragma omp target teams thread_limit(1) map(from : result)
    if (omp_get_team_num() == 0)
        result = 1 + omp_get_num_teams() * 1e-12;
    CHECK(result > 1.5e-12 + 1);
}

/* Each thread's first printf takes a buffer from the heap, in whatever order they come.  */
KERNEL chatter(void)
{
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(2)
    for (int i = 0; i < 6; i++) {
        assert_on_device();
        printf("line %d\n", i);
    }
}

KERNEL fail(char how, int *nowhere)
{
#pragma omp target thread_limit(1) is_device_ptr(nowhere)
    {
        assert_on_device();
        printf("last words\n");
        if (how == 'a')
            abort();
        if (how == 'e')
            exit(7);
        *nowhere = 1;
    }
}

KERNEL lonely(int *nowhere)
{
#pragma omp target teams thread_limit(1) is_device_ptr(nowhere)
    if (omp_get_team_num() > 0)
        *nowhere = 1;
}

/* Ends the program, if there is a second team to do it.  */
KERNEL quit(void)
{
#pragma omp target teams thread_limit(1)
    if (omp_get_team_num() == 1)
        exit(0);
}

KERNEL touch(unsigned long *data, long words)
{
    unsigned long last = 0;
#pragma omp target thread_limit(1) is_device_ptr(data) map(from : last)
    last = omp_is_initial_device() ? 0 : ++data[words - 1];
    CHECK(last != 0);
}

/* Fills device memory with zeros or with noise, without holding it on the host.  */
static void large(long size, int is_noise)
{
    static unsigned long piece[MIB / 8];
    int device = omp_get_default_device();
    char *data = omp_target_alloc(size, device);
    unsigned long state = 1;
    for (long offset = 0; offset < size; offset += MIB) {
        for (int i = 0; is_noise && i < LENGTH(piece); i++) {
            state ^= state << 13;
            state ^= state >> 7;
            piece[i] = state ^= state << 17;
        }
        to_device(device, data + offset, piece, MIB);
    }
    for (int round = 0; round < 3; round++)
        touch((unsigned long *)data, size / 8);
}

/* Two kernels that can end only together.  */
KERNEL rendezvous(void)
{
    int *arrivals = omp_target_alloc(sizeof *arrivals, 0), zero = 0, met[2];
    to_device(0, arrivals, &zero, sizeof zero);
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 2; i++) {
        int success;
        /* The first has started long before the second comes.  */
        for (int count = 0; i == 1 && count == 0; usleep(1000))
            from_device(0, &count, arrivals, sizeof count);
#pragma omp target thread_limit(1) is_device_ptr(arrivals) map(from : success)
        success = meet(arrivals, 2);
        met[i] = success;
    }
    CHECK(met[0] && met[1]);
}

/* Independent kernels from several threads, all in one allocation.  */
KERNEL crowd(void)
{
    static long sums[4];
#pragma omp target data map(tofrom : sums)
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < LENGTH(sums); i++) {
#pragma omp target nowait thread_limit(1) map(alloc : sums)
        for (int step = 0; step < 5000; step++)
            ((volatile long *)sums)[i] += !omp_is_initial_device();
    }
    CHECK_EQ(sums[3], 5000);
}

/* Another thread keeps copying a new number to the kernel's device, from the host or a peer.  */
KERNEL pestered(int from_peer)
{
    int source = from_peer ? 1 : HOST, finished = 0, copies = 0;
    long *target = omp_target_alloc(sizeof(long), 0);
    long *staged = omp_target_alloc(sizeof(long), source);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        while (__atomic_load_n(&copies, __ATOMIC_SEQ_CST) == 0)
            usleep(1000);
#pragma omp target thread_limit(1) device(0)
        for (volatile int step = 0; step < 200000; step++)
            assert_on_device();
        __atomic_store_n(&finished, 1, __ATOMIC_SEQ_CST);
    } else {
        for (long number = 0; !__atomic_load_n(&finished, __ATOMIC_SEQ_CST); number++) {
            to_device(source, staged, &number, sizeof number);
            CHECK_EQ(omp_target_memcpy(target, staged, sizeof number, 0, 0, 0, source), 0);
            __atomic_store_n(&copies, 1, __ATOMIC_SEQ_CST);
        }
    }
}

int main(int argc, char **argv)
{
    if (CASE("count"))
        count_teams();
    else if (CASE("round"))
        round_off();
    else if (CASE("chatter"))
        chatter();
    else if (CASE("abort") || CASE("exit") || CASE("fault"))
        fail(argv[1][0], (int *)0x5000);
    else if (CASE("lonely"))
        lonely((int *)0x5000);
    else if (CASE("quit"))
        quit();
    else if (CASE("zeros") || CASE("noise"))
        large(atol(argv[2]) * MIB, CASE("noise"));
    else if (CASE("rendezvous"))
        rendezvous();
    else if (CASE("from-host") || CASE("from-peer"))
        pestered(CASE("from-peer"));
    else if (CASE("crowd"))
        crowd();
    else
        FAIL("no such case");
    return pass();
}
