#include <openacc.h>
#include <pthread.h>

#include "cases.h"

DEFINE(not_present)
{
#pragma acc parallel loop PICK(present, copyin)(x[0 : n]) copyout(y[0 : n]) // not_present: not-mapped
    for (int i = 0; i < n; i++)
        y[i] = 2 * x[i];
}

DEFINE(host_pointer)
{
    double *device = acc_copyin(x, n * sizeof *x), *p = PICK(x, device);
    (void)device;
#pragma acc parallel loop deviceptr(p) copyout(y[0 : n])
    for (int i = 0; i < n; i++)
        y[i] = 2 * p[i]; // host_pointer: not-mapped
    acc_delete(x, n * sizeof *x);
}

DEFINE(early_delete)
{
#pragma acc enter data copyin(x[0 : n])
#pragma acc parallel loop present(x[0 : n]) copyout(y[0 : n]) async(1)
    for (int i = 0; i < n; i++)
        y[i] = 2 * x[i]; // early_delete: use-after-release
    /* The kernel has long ended, but nothing says so.  */
    usleep(200000);
#pragma acc exit data delete(x[0 : n]) PICK(, async(1))
#pragma acc wait
}

DEFINE(two_queues)
{
#pragma acc data copy(x[0 : n], y[0 : n])
    {
#pragma acc parallel loop async(1)
        for (int i = 0; i < n; i++)
            x[i] = 2;
#pragma acc wait(1) async(3)
#pragma acc parallel loop async(2) PICK(, wait(3))
        for (int i = 0; i < n; i++)
            y[i] = x[i]; // two_queues: race
#pragma acc wait
    }
}

/* The reader comes first, so it finds no value and the results go unread.  */
DEFINE(reader_first)
{
#pragma acc data create(x[0 : n]) copyout(y[0 : n])
    for (int turn = 0; turn < 2; turn++) {
        if (turn == PICK(0, 1)) {
#pragma acc parallel loop present(x[0 : n], y[0 : n]) async(2)
            for (int i = 0; i < n; i++)
                y[i] = 2 * x[i]; // reader_first: race
            usleep(200000);
        } else {
#pragma acc parallel loop present(x[0 : n]) async(PICK(1, 2))
            for (int i = 0; i < n; i++)
                x[i] = i;
        }
        if (turn == 1)
            acc_wait_all();
    }
}

DEFINE(upload_on_other_queue)
{
#pragma acc enter data copyin(x[0 : n]) async(1)
#pragma acc parallel loop present(x[0 : n]) copyout(y[0 : n]) async(PICK(2, 1))
    for (int i = 0; i < n; i++)
        y[i] = 2 * x[i]; // upload_on_other_queue: race
#pragma acc wait
#pragma acc exit data delete(x[0 : n])
}

DEFINE(host_reads_early)
{
#pragma acc parallel loop copyout(y[0 : n]) async(1)
    for (int i = 0; i < n; i++)
        y[i] = 2;
    PICK(, while (!acc_async_test(1)));
    x[0] = *(volatile double *)&y[n / 2]; // host_reads_early: race
#pragma acc wait
}

DEFINE(host_saves_early)
{
#pragma acc parallel loop copyout(y[0 : n]) async(1)
    for (int i = 0; i < n; i++)
        y[i] = 2;
    PICK(, acc_wait(1));
    CHECK_EQ(fwrite(y, sizeof *y, n, tmpfile()), n); // host_saves_early: race
#pragma acc wait
}

/* ROCr would pin so much for the upload, and leave it within the GPU's reach.  */
DEFINE(host_reads_much)
{
    double *large = ramp(64 * n);
#pragma acc parallel loop copy(large[0 : 64 * n]) async(1)
    for (int i = 0; i < 64 * n; i++)
        large[i] += 2;
    PICK(, acc_wait(1));
    x[0] = *(volatile double *)&large[n]; // host_reads_much: race
#pragma acc wait
}

DEFINE(early_end)
{
#pragma acc data copyin(x[0 : n]) copyout(y[0 : n])
    {
#pragma acc parallel loop present(x[0 : n], y[0 : n]) async(1)
        for (int i = 0; i < n; i++)
            y[i] = 2 * x[i]; // early_end: use-after-release
        PICK(, acc_wait(1));
    }
#pragma acc wait
}

/* This is no mistake: one shade has the bytes of new device memory, as the unused members do.  */
DEFINE(shades)
{
    struct { double first, second, unused; } *from = (void *)x, *to = (void *)y;
    unsigned shades[256], sum = 0;
#pragma acc data create(from[0 : 256], to[0 : 256], shades) copy(sum)
    {
#pragma acc parallel loop
        for (int i = 0; i < 256; i++)
            from[i].first = from[i].second = i;
#pragma acc parallel loop
        for (int i = 0; i < 256; i++)
            to[i] = from[i], shades[i] = 0x01010101u * i;
#pragma acc parallel loop reduction(+ : sum)
        for (int i = 0; i < 256; i++)
            sum += shades[i] * (unsigned)(to[i].first + to[i].second);
    }
}

DEFINE(long_update)
{
#pragma acc data copyin(x[0 : n / 2])
    {
#pragma acc update device(x[0 : n / 2 + PICK(1, 0)]) // long_update: out-of-bounds
    }
}

DEFINE(copied_boundary)
{
#pragma acc data copy(x[0 : n]) create(y[0 : n])
    for (int step = 0; step < 2; step++) {
#pragma acc parallel loop present(x[0 : n], y[0 : n])
        for (int i = 1; i < n; i++)
            y[i] = 3 * x[i - 1]; // copied_boundary: uninitialised
#pragma acc parallel loop present(x[0 : n], y[0 : n])
        for (int i = PICK(0, 1); i < n; i++)
            x[i] = y[i];
    }
}

/* This is no mistake: the region copies x back, but has not changed it.  */
DEFINE(host_saves_input)
{
#pragma acc parallel loop copy(x[0 : n]) copyout(y[0 : n]) async(1)
    for (int i = 0; i < n; i++)
        y[i] = x[i];
    CHECK_EQ(write(fileno(tmpfile()), x, n * sizeof *x), n * sizeof *x);
#pragma acc wait
}

/* Nor is this: each upload sends what the download before it has brought.  */
DEFINE(round_trips)
{
    for (int step = 0; step < 100; step++) {
#pragma acc enter data copyin(x[0 : 16]) async(1)
        usleep(step % 10 * 100);
#pragma acc serial present(x[0 : 16]) async(1)
        for (volatile int i = 0; i < 500; i++)
            x[i % 16] += 1;
#pragma acc exit data copyout(x[0 : 16]) async(1)
    }
#pragma acc wait
}

static void *step_own_array(void *array)
{
    double *x = array;
    for (int step = 1; step <= 60; step++) {
#pragma acc parallel loop copy(x[0 : 2048]) async(1)
        for (int i = 0; i < 2048; i++)
            x[i] += 1;
#pragma acc wait(1)
        CHECK(x[1024] == 1024 + step);
    }
    return NULL;
}

/* Nor this: the threads share a queue, and each waits for it.  */
DEFINE(host_threads)
{
    pthread_t others[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&others[i], NULL, step_own_array, ramp(n));
    step_own_array(x);
    for (int i = 0; i < 2; i++)
        pthread_join(others[i], NULL);
}

DEFINE(stale_in_queue)
{
#pragma acc data copyin(x[0 : n])
    {
        x[5] = -1;
#pragma acc update device(x[0 : n]) async(1) if (PICK(0, 1))
#pragma acc parallel loop present(x[0 : n]) copyout(y[0 : n]) async(1)
        for (int i = 0; i < n; i++)
            y[i] = 2 * x[i]; // stale_in_queue: stale
#pragma acc wait
    }
}

DEFINE(workers)
{
#pragma acc parallel loop worker num_workers(4) copy(y[0 : n])
    for (int i = 0; i < n; i++)
        y[PICK(i / 2, i)] += 1; // workers: race
}

/* The extension library waits for these two, since they copy a scalar that no clause names.  */
DEFINE(two_kernels)
{
    double last = 0;
#pragma acc data copy(x[0 : n], y[0 : n])
    {
#pragma acc kernels async(1) present(x[0 : n])
        last = x[0] = 7;
#pragma acc kernels async(PICK(2, 1)) present(x[0 : n], y[0 : n])
        last = y[0] = x[0] + 1; // two_kernels: race
#pragma acc wait
    }
}

DEFINE(no_acc_free)
{
    void *block = acc_malloc(n); // no_acc_free: leak
    PICK((void)block, acc_free(block));
}

int main(int argc, char **argv)
{
    RUN(not_present) RUN(host_pointer) RUN(early_delete) RUN(two_queues) RUN(upload_on_other_queue)
    RUN(host_reads_early) RUN(stale_in_queue) RUN(workers) RUN(two_kernels)
    RUN(host_saves_input) RUN(round_trips) RUN(host_threads) RUN(no_acc_free)
    RUN(host_saves_early) RUN(long_update) RUN(copied_boundary) RUN(host_reads_much)
    RUN(early_end) RUN(shades) RUN(reader_first)
    return pass();
}
