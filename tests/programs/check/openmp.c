#include <omp.h>

#include "cases.h"

#define LOOP target teams distribute parallel for

DEFINE(short_section)
{
#pragma omp LOOP map(to : x[0 : PICK(n / 2, n)]) map(from : y[0 : n])
    for (int i = 0; i < n; i++)
        y[i] = 2 * x[i]; // short_section: out-of-bounds
}

DEFINE(late_section)
{
#pragma omp LOOP map(to : x[PICK(1, 0) : n - 1]) map(from : y[0 : n - 1])
    for (int i = 0; i < n - 1; i++)
        y[i] = 2 * x[i]; // late_section: out-of-bounds
}

DEFINE(one_byte_over)
{
    char *a = (char *)x, *b = (char *)y;
#pragma omp LOOP simd map(a[0 : n], b[0 : n])
    for (int i = 0; i < n + PICK(1, 0); i++)
        a[i] = b[0]; // one_byte_over: out-of-bounds
}

DEFINE(long_memcpy)
{
#pragma omp target map(to : x[0 : n]) map(from : y[0 : n - 1])
    memmove(y, x, (n - PICK(0, 1)) * sizeof *x); // long_memcpy: out-of-bounds
}

DEFINE(heap_overrun)
{
#pragma omp target
    {
        volatile char *block = malloc(n + 3);
        block[n + PICK(3, 2)] = 1; // heap_overrun: out-of-bounds
        free((void *)block);
    }
}

DEFINE(long_copy)
{
    int host = omp_get_initial_device();
    void *block = omp_target_alloc(n, 0);
    omp_target_memcpy(block, x, n, PICK(1, 0), 0, 0, host); // long_copy: out-of-bounds
    omp_target_free(block, 0);
}

DEFINE(wide_rectangle)
{
    size_t volume[] = {PICK(5, 4), 2}, start[] = {0, 0}, shape[] = {4, 8};
    int host = omp_get_initial_device();
    void *to = omp_target_alloc(4 * 8 * 8, 0);
    omp_target_memcpy_rect(to, x, 8, 2, volume, start, start, shape, shape, 0, host); // wide_rectangle: out-of-bounds
    omp_target_free(to, 0);
}

DEFINE(longer_section)
{
#pragma omp target data map(x[0 : PICK(n / 2, n)])
#pragma omp target map(x[0 : n]) // longer_section: out-of-bounds
    x[0] = 1;
}

DEFINE(no_clause)
{
#pragma omp LOOP map(from : y[0 : n]) PICK(, map(to : x[0 : n]))
    for (int i = 0; i < n; i++)
        y[i] = 2 * x[i]; // no_clause: not-mapped
}

DEFINE(shallow_copy)
{
    struct { int n; double *v; } grid = {n, x};
#pragma omp LOOP map(to : grid) map(from : y[0 : n]) PICK(, map(to : grid.v[0 : n]))
    for (int i = 0; i < n; i++)
        y[i] = 2 * grid.v[i]; // shallow_copy: not-mapped
}

DEFINE(host_reads_device)
{
    volatile double *block = omp_target_alloc(64, 0);
    y[0] = *PICK(block, x); // host_reads_device: not-mapped
    omp_target_free((void *)block, 0);
}

DEFINE(alloc_for_to)
{
#pragma omp LOOP map(to : x[0 : n]) map(from : y[0 : n])
    for (int i = 0; i < n; i++)
        y[i] = 2 * x[i];
#pragma omp LOOP map(PICK(alloc, to) : x[0 : n]) map(from : y[0 : n])
    for (int i = 0; i < n; i++)
        y[i] = x[i]; // alloc_for_to: uninitialised
}

DEFINE(short_update)
{
#pragma omp target data map(alloc : x[0 : n])
    {
#pragma omp target update to(x[0 : n - PICK(1, 0)])
#pragma omp LOOP map(from : y[0 : n])
        for (int i = 0; i < n; i++)
            y[i] = 2 * x[i]; // short_update: uninitialised
    }
}

DEFINE(from_for_tofrom)
{
    signed char *small = (signed char *)x;
#pragma omp LOOP map(PICK(from, tofrom) : small[0 : n])
    for (int i = 0; i < n; i++)
        small[i] = small[i] % 7; // from_for_tofrom: uninitialised
}

DEFINE(fresh_heap)
{
#pragma omp target map(from : y[0 : 1])
    {
        double *volatile block = PICK(malloc(8), calloc(1, 8));
        y[0] = 1 + *block; // fresh_heap: uninitialised
        free(block);
    }
}

DEFINE(after_target_free)
{
    double *block = omp_target_alloc(8, 0);
    PICK(omp_target_free(block, 0), );
#pragma omp target is_device_ptr(block) map(from : y[0 : 1])
    *(volatile double *)block = 1, y[0] = *(volatile double *)block; // after_target_free: use-after-release
    PICK(, omp_target_free(block, 0));
}

DEFINE(after_free)
{
#pragma omp target
    {
        volatile int *volatile block = malloc(64);
        PICK(free((void *)block), );
        block[5] = 1; // after_free: use-after-release
        PICK(, free((void *)block));
    }
}

DEFINE(freed_twice)
{
    void *block = omp_target_alloc(8, 0);
    PICK(omp_target_free(block, 0), );
    omp_target_free(block, 0); // freed_twice: use-after-release
}

DEFINE(no_update)
{
#pragma omp target data map(to : x[0 : n])
    {
        x[n - 1] = -1;
#pragma omp target update to(x[0 : n]) if (PICK(0, 1))
#pragma omp LOOP map(from : y[0 : n])
        for (int i = 0; i < n; i++)
            y[i] = 2 * x[i]; // no_update: stale
    }
}

DEFINE(never_fetched)
{
#pragma omp LOOP map(PICK(to, from) : y[0 : n])
    for (int i = 0; i < n; i++)
        y[i] = 1; // never_fetched: lost
}

DEFINE(overwritten)
{
#pragma omp target data map(y[0 : n])
    {
#pragma omp LOOP
        for (int i = 0; i < n; i++)
            y[i] = 1; // overwritten: lost
#pragma omp target update PICK(to, from)(y[0 : n])
    }
}

DEFINE(no_reduction)
{
    double sum = 0;
#pragma omp LOOP map(to : x[0 : n]) map(sum) PICK(, reduction(+ : sum))
    for (int i = 0; i < n; i++)
        sum += x[i]; // no_reduction: race
}

DEFINE(shared_temporary)
{
#pragma omp target map(to : x[0 : n]) map(from : y[0 : n])
    {
        double t[2] = {0, 0};
#pragma omp parallel for PICK(, firstprivate(t))
        for (int i = 0; i < n; i++)
            t[i & 1] = x[i], y[i] = t[0] + t[1]; // shared_temporary: race
    }
}

DEFINE(no_barrier)
{
#pragma omp target parallel num_threads(2) map(x[0 : 2], y[0 : 2])
    {
        int self = omp_get_thread_num();
        x[self] = 7;
        PICK(, _Pragma("omp barrier"))
        y[self] = x[1 - self]; // no_barrier: race
    }
}

DEFINE(barrier_between_teams)
{
#pragma omp target teams num_teams(2) map(x[0 : 2], y[0 : 2])
#pragma omp parallel num_threads(2)
    {
        int team = omp_get_team_num();
#pragma omp single
        x[team] = 7;
#pragma omp single
        y[team] = x[PICK(1 - team, team)]; // barrier_between_teams: race
    }
}

DEFINE(two_locks)
{
#pragma omp target parallel num_threads(2) map(y[0 : 1])
    if (omp_get_thread_num() == 0) {
#pragma omp critical(first)
        y[0] += 1;
    } else {
#pragma omp critical(PICK(second, first))
        y[0] += 2; // two_locks: race
    }
}

DEFINE(neighbouring_bytes)
{
    char *flags = (char *)y;
#pragma omp target parallel for schedule(static, 1) map(flags[0 : n])
    for (int i = 0; i < n; i++)
        flags[PICK(i / 2, i)] += 1; // neighbouring_bytes: race
}

#pragma omp declare target
static int counter;
#pragma omp end declare target

DEFINE(shared_global)
{
#pragma omp LOOP
    for (int i = 0; i < n; i++) {
        PICK(, _Pragma("omp atomic"))
        counter += i; // shared_global: race
    }
}

DEFINE(no_depend)
{
#pragma omp target data map(x[0 : n], y[0 : n])
    {
#pragma omp target nowait depend(out : x[0])
        x[1] = 7;
#pragma omp target nowait PICK(, depend(in : x[0]))
        y[0] = x[1]; // no_depend: race
#pragma omp taskwait
    }
}

DEFINE(no_taskwait)
{
#pragma omp target data map(y[0 : n])
    {
#pragma omp target nowait
        y[0] = 7; // no_taskwait: race
        PICK(, _Pragma("omp taskwait"))
#pragma omp target update from(y[0 : n])
#pragma omp taskwait
    }
}

DEFINE(dynamic_chunks)
{
#pragma omp target parallel for schedule(dynamic) map(x[0 : 3], y[0 : 3])
    for (int i = 0; i < 2; i++)
        *(PICK(x, y) + i + 1) = x[i] + 2; // dynamic_chunks: race
}

DEFINE(two_sections)
{
#pragma omp target parallel map(y[0 : 2])
#pragma omp sections
    {
        y[0] = 7;
#pragma omp section
        y[PICK(0, 1)] = 8; // two_sections: race
    }
}

DEFINE(unordered_tasks)
{
#pragma omp target parallel map(x[0 : 2], y[0 : 1])
#pragma omp single
    {
#pragma omp task depend(out : x[0])
        x[0] = 7;
#pragma omp task depend(out : x[1])
        x[1] = 8;
#pragma omp task depend(in : x[1]) PICK(, depend(in : x[0]))
        y[0] = x[0] + x[1]; // unordered_tasks: race
    }
}

DEFINE(task_not_awaited)
{
#pragma omp target parallel map(x[0 : 8], y[0 : 1])
#pragma omp single
    {
        for (int i = 0; i < 8; i++) {
#pragma omp task
            x[i] = -1;
        }
        PICK(, _Pragma("omp taskwait"))
        y[0] = x[0]; // task_not_awaited: race
    }
}

DEFINE(taskloop_sum)
{
#pragma omp target parallel map(to : x[0 : n]) map(y[0 : 1])
#pragma omp single
#pragma omp taskloop num_tasks(2) PICK(, reduction(+ : y[0 : 1]))
    for (int i = 0; i < n; i++)
        y[0] += x[i]; // taskloop_sum: race
}

DEFINE(rare_count)
{
    int count = 0;
#pragma omp target parallel for map(to : x[0 : n]) map(count) PICK(, reduction(+ : count))
    for (int i = 0; i < n; i++)
        (i == 7 || i == n - 7) && (count += x[i] > 0); // rare_count: race
}

DEFINE(negated)
{
#pragma omp LOOP map(PICK(alloc, to) : x[0 : n]) map(from : y[0 : n])
    for (int i = 0; i < n; i++)
        y[i] = -x[i]; // negated: uninitialised
}

DEFINE(interior_only)
{
#pragma omp LOOP map(PICK(from, tofrom) : y[0 : n]) // interior_only: uninitialised warning
    for (int i = 1; i < n - 1; i++)
        y[i] = 1;
}

DEFINE(source_term)
{
#pragma omp target data map(x[0 : n])
    for (int step = 0; step < 3; step++) {
#pragma omp LOOP
        for (int i = 0; i < n; i++)
            x[i] *= 2; // source_term: stale warning
        x[n / 2] = -step;
#pragma omp target update to(x[n / 2 : 1]) if (PICK(0, 1))
    }
}

/* A copy of a whole structure may be for the sake of a member that has not changed.  */
DEFINE(copied_structure)
{
    struct { double scale, host_time; } settings = {2, 0};
#pragma omp target data map(to : settings)
    {
        settings.host_time = PICK(1, 0);
#pragma omp target map(from : y[0 : 2])
        __builtin_memcpy(y, (void *volatile){&settings}, 16); // copied_structure: stale warning
    }
}

DEFINE(late_taskwait)
{
#pragma omp target data map(x[0 : n])
    {
#pragma omp LOOP nowait
        for (int i = 0; i < n; i++)
            x[i] += 1; // late_taskwait: race
        PICK(, _Pragma("omp taskwait"))
    }
#pragma omp taskwait
}

DEFINE(no_exit)
{
#pragma omp target enter data map(to : x[0 : n]) // no_exit: leak
#pragma omp target exit data map(delete : x[0 : n]) if (PICK(0, 1))
}

DEFINE(no_free)
{
#pragma omp target
    {
        void *volatile block = malloc(n); // no_free: leak
        PICK((void)block, free(block));
    }
}

/* It takes two devices, and so has a test of its own.  */
DEFINE(other_device)
{
    double *first = omp_target_alloc(sizeof *first, 0);
#pragma omp target is_device_ptr(first) device(PICK(omp_get_num_devices() - 1, 0))
    *first = 1;
    omp_target_memcpy(x, first, sizeof *x, 0, 0, omp_get_initial_device(), 0);
    omp_target_free(first, 0);
}

int main(int argc, char **argv)
{
    RUN(short_section) RUN(late_section) RUN(one_byte_over) RUN(long_memcpy) RUN(heap_overrun)
    RUN(long_copy) RUN(wide_rectangle) RUN(longer_section) RUN(no_clause) RUN(shallow_copy)
    RUN(host_reads_device) RUN(alloc_for_to) RUN(short_update) RUN(from_for_tofrom) RUN(fresh_heap)
    RUN(after_target_free) RUN(after_free) RUN(freed_twice) RUN(no_update) RUN(never_fetched)
    RUN(overwritten) RUN(no_reduction) RUN(shared_temporary) RUN(no_barrier)
    RUN(barrier_between_teams) RUN(two_locks) RUN(neighbouring_bytes) RUN(shared_global)
    RUN(no_depend) RUN(no_taskwait) RUN(no_exit) RUN(no_free) RUN(dynamic_chunks)
    RUN(two_sections) RUN(unordered_tasks) RUN(task_not_awaited) RUN(taskloop_sum) RUN(rare_count)
    RUN(negated) RUN(interior_only) RUN(source_term) RUN(copied_structure) RUN(late_taskwait)
    RUN(other_device)
    return pass();
}
