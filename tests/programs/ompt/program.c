/* Constructs and routines for tool.c to see.  Each function's name tells the test who called.  */
#include <dlfcn.h>

#include "../peer/peer.h"

#ifdef WITH_TOOL
#include "tool.c"
#endif

#define NAMED __attribute__((noipa, optimize("no-optimize-sibling-calls"))) void

/* Large enough for libgomp to copy each by itself, and each of a size of its own.  */
enum { N = 10000 };
static int a[N], b[N + 1], c[N + 2];

NAMED constructs(void)
{
#pragma omp target data map(to : a)
    {
#pragma omp target data map(to : b) if (0)
#pragma omp target teams num_teams(3) thread_limit(1)
        if (omp_get_team_num() == 2)
            a[0] = 1;
#pragma omp target update from(a)
    }
    CHECK_EQ(a[0], 1);
#pragma omp target enter data map(to : b)
#pragma omp target exit data map(from : b)
}

NAMED routines(int first, int second)
{
    char *p = omp_target_alloc(100, first), *q = omp_target_alloc(200, second);
    size_t volume[] = {2, 3}, zero[] = {0, 0}, whole[] = {5, 5};
    CHECK_EQ(omp_target_memcpy(p, a, 10, 0, 0, first, HOST), 0);
    CHECK_EQ(omp_target_memcpy(p, p, 20, 50, 0, first, first), 0);
    CHECK_EQ(omp_target_memcpy(q, p, 30, 0, 0, second, first), 0);
    CHECK_EQ(omp_target_memcpy_rect(p, q, 1, 2, volume, zero, zero, whole, whole, first, second),
             0);
    CHECK_EQ(omp_target_memcpy_async(a, p, 40, 0, 0, HOST, first, 0, NULL), 0);
    CHECK_EQ(omp_target_associate_ptr(a, p, 50, 8, first), 0);
    CHECK_EQ(omp_target_disassociate_ptr(a, first), 0);
    omp_target_free(p, first);
    omp_target_free(q, second);
}

static inline __attribute__((always_inline)) void step(int *array, int length)
{
#pragma omp target map(array[:length]) depend(inout : array[0]) nowait
    array[0] += !omp_is_initial_device();
}

NAMED on_a(void)
{
    step(a, LENGTH(a));
}

NAMED on_b(void)
{
    step(b, LENGTH(b));
}

NAMED on_c(void)
{
#pragma omp target enter data map(to : c) depend(inout : c[0]) nowait
    step(c, LENGTH(c));
#pragma omp target update from(c) depend(inout : c[0]) nowait
#pragma omp target exit data map(from : c) depend(inout : c[0]) nowait
}

static void deferred(void)
{
    omp_set_schedule(omp_sched_dynamic, 7);
    for (int round = 0; round < 3; round++) {
        on_a();
        on_b();
        on_c();
    }
#pragma omp taskwait
    omp_sched_t kind;
    int chunk;
    omp_get_schedule(&kind, &chunk);
    CHECK(kind == omp_sched_dynamic && chunk == 7);
    CHECK(a[0] == 3 && b[0] == 3 && c[0] == 3);
}

/* The kernel cannot end before the host has gone past its construct.  */
static void overlap(void)
{
    int *flag = omp_target_alloc(sizeof(int), 0), value = 0;
    to_device(0, flag, &value, sizeof value);
#pragma omp target is_device_ptr(flag) depend(out : value) nowait
    while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE))
        continue;
    /* More than libgomp would defer, if they were ordinary tasks.  */
    for (int region = 0; region < 99; region++) {
#pragma omp target is_device_ptr(flag) depend(inout : value) nowait
        ++*flag;
    }
    value = 1;
    to_device(0, flag, &value, sizeof value);
#pragma omp taskwait
}

/* More regions are in flight than the tool has threads for.  */
static void crowd(void)
{
    int *flag = omp_target_alloc(sizeof(int), 0), value = 0;
    to_device(0, flag, &value, sizeof value);
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        for (int region = 0; region < 60; region++) {
#pragma omp target teams num_teams(1) thread_limit(1) is_device_ptr(flag) map(a[region]) nowait
            for (a[region] = 1; !__atomic_load_n(flag, __ATOMIC_ACQUIRE);)
                continue;
        }
        value = 1;
        to_device(0, flag, &value, sizeof value);
    }
    CHECK(a[0] == 1 && a[59] == 1);
}

static void start_late(void)
{
    require_device();
    ((void (*)(const char *))dlsym(RTLD_DEFAULT, "tool_control"))("start");
    require_device();
}

static void steer(void)
{
    void (*control)(const char *) = dlsym(RTLD_DEFAULT, "tool_control");
    const char *commands[] = {"flush", "pause", "resume", "no-data", "stop", "finalize"};
    require_device();
    for (int i = 0; i < LENGTH(commands); i++) {
        control(commands[i]);
        require_device();
        if (i < 4)
            control("flush");
    }
}

int main(int argc, char **argv)
{
    if (CASE("routines")) {
        routines(HOST - 1, 0);
    } else if (CASE("deferred")) {
        deferred();
    } else if (CASE("team")) {
#pragma omp parallel num_threads(3)
#pragma omp single
        deferred();
    } else if (CASE("overlap")) {
        overlap();
    } else if (CASE("crowd")) {
        crowd();
    } else if (CASE("late")) {
        start_late();
    } else if (CASE("unawaited")) {
        on_a();
    } else if (CASE("steer")) {
        steer();
    } else if (CASE("memset")) {
        void *(*fill)(void *, int, size_t, int) = dlsym(RTLD_DEFAULT, "omp_target_memset");
        CHECK(fill(omp_target_alloc(64, 0), 1, 60, 0) != NULL);
    } else {
        constructs();
    }
    return pass();
}
