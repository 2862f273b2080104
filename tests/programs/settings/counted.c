/* Regions whose answers show how often they ran.  The arguments are a region's name and a count.  */
#include "device.h"

enum { N = 1000, ROUNDS = 2 };

#ifndef _OPENACC
/* A teams region may not call this routine itself.  */
static int on_device(void)
{
    return !omp_is_initial_device();
}

__attribute__((noipa)) static void plain(void)
{
    int runs = 0, threads = 0;
#pragma omp target parallel thread_limit(2) map(runs, threads)
    if (omp_get_thread_num() == 0) {
        assert_on_device();
        __atomic_fetch_add(&runs, 1, __ATOMIC_RELAXED);
        threads = omp_get_num_threads();
    }
    CHECK_EQ(runs, 1);
    CHECK_EQ(threads, 2);
}

__attribute__((noipa)) static void teams(int count)
{
    char *runs = calloc(count, 1);
#pragma omp target teams num_teams(count : count) map(runs[:count])
    runs[omp_get_team_num()] += on_device();
    for (int team = 0; team < count; team++)
        CHECK_EQ(runs[team], 1);
    free(runs);
}

/* Any number of teams does all of the work.  */
__attribute__((noipa)) static void distributed(int count)
{
    int runs[N] = {0};
#pragma omp target teams distribute num_teams(count) map(runs)
    for (int i = 0; i < N; i++)
        runs[i] += on_device();
    for (int i = 0; i < N; i++)
        CHECK_EQ(runs[i], 1);
}
#else
/* No loop is spread over workers.  */
__attribute__((noipa)) static void gangs(void)
{
    int runs[N] = {0};
#pragma acc parallel loop gang vector copy(runs)
    for (int i = 0; i < N; i++)
        runs[i] += acc_on_device(acc_device_radeon);
    for (int i = 0; i < N; i++)
        CHECK_EQ(runs[i], 1);
}

__attribute__((noipa)) static void constant(void)
{
    int runs[N] = {0};
#pragma acc parallel loop gang worker num_gangs(5) num_workers(6) copy(runs)
    for (int i = 0; i < N; i++)
        runs[i] += acc_on_device(acc_device_radeon);
    for (int i = 0; i < N; i++)
        CHECK_EQ(runs[i], 1);
}

__attribute__((noipa)) static void redundant(int count)
{
    int runs = 0;
#pragma acc parallel num_gangs(count) reduction(+ : runs)
    runs += acc_on_device(acc_device_radeon);
    CHECK_EQ(runs, count);
}

__attribute__((noipa)) static void serial(void)
{
    int runs = 0;
#pragma acc serial copy(runs)
    __atomic_fetch_add(&runs, acc_on_device(acc_device_radeon), __ATOMIC_RELAXED);
    CHECK_EQ(runs, 1);
}
#endif

int main(int argc, char **argv)
{
    int count = argc > 2 ? atoi(argv[2]) : 0;
    for (int round = 0; round < ROUNDS; round++) {
#ifndef _OPENACC
        if (CASE("plain"))
            plain();
        else if (CASE("teams"))
            teams(count);
        else if (CASE("distributed"))
            distributed(count);
#else
        if (CASE("gangs"))
            gangs();
        else if (CASE("constant"))
            constant();
        else if (CASE("redundant"))
            redundant(count);
        else if (CASE("serial"))
            serial();
#endif
        else
            FAIL("no such case");
    }
    return pass();
}
