/* A host that runs ahead of its queues neither fails nor takes memory without bound.  */
#include <pthread.h>
#include <sys/resource.h>

#include "gate.h"

static void *open_gate_later(void *is_ready)
{
    /* This takes libgomp's lock, which an allocation that has to wait will hold.  */
    acc_set_device_type(acc_device_radeon);
    pthread_barrier_wait(is_ready);
    usleep(300000);
    int open = 1;
    acc_memcpy_to_device(gate, &open, sizeof open);
    return NULL;
}

/* The host gets ahead by as much as it is allowed to, and the device then catches up.  */
static void close_gate_for_a_while(void)
{
    static pthread_barrier_t is_ready;
    pthread_t thread;
    close_gate(1);
    pthread_barrier_init(&is_ready, NULL, 2);
    CHECK_EQ(pthread_create(&thread, NULL, open_gate_later, &is_ready), 0);
    pthread_barrier_wait(&is_ready);
    pthread_detach(thread);
}

/* Together, the steps' blocks are several times the device's memory.  */
static void pipeline(int has_launches)
{
    enum { STEPS = 40 };
    size_t size = acc_get_property(0, acc_device_radeon, acc_property_free_memory) / 6;
    char *chunk = malloc(size);
    int count[1] = {0};
#pragma acc enter data copyin(count)
    close_gate_for_a_while();
    for (int step = 0; step < STEPS; step++) {
        if (has_launches) {
#pragma acc serial create(chunk[:size]) present(count) async(1)
            count[0] += chunk[size - 1] = 1;
        } else {
            acc_create_async(chunk, size, 1);
            acc_delete_async(chunk, size, 1);
        }
    }
#pragma acc exit data copyout(count) wait
    CHECK_EQ(count[0], has_launches ? STEPS : 0);
}

/* A queued launch needs far larger stacks than any before it, and data that is queued behind it
   would fit only in their place.  */
static void stacks(void)
{
    enum { GANGS = 64, PIECES = 64 };
    size_t size = acc_get_property(0, acc_device_radeon, acc_property_free_memory) / 48;
    char *data = malloc(size);
    int count[1] = {0};
#pragma acc enter data copyin(count)
    close_gate_for_a_while();
#pragma acc parallel num_gangs(GANGS) num_workers(16) present(count) async(1)
#pragma acc loop gang worker
    for (int i = 0; i < GANGS; i++) {
#pragma acc atomic
        count[0]++;
    }
    for (int piece = 0; piece < PIECES; piece++) {
        acc_create_async(data, size, 1);
        acc_delete_async(data, size, 1);
    }
#pragma acc exit data copyout(count) wait
    CHECK_EQ(count[0], GANGS);
}

static long peak_memory(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * KIB;
}

static void backlog(void)
{
    static char halo[4 * KIB];
    char *target = acc_malloc(sizeof halo);
    close_gate_for_a_while();
    long before = peak_memory();
    for (int i = 0; i < 12000; i++) {
        *(int *)halo = i;
        acc_memcpy_to_device_async(target, halo, sizeof halo, 1);
    }
    CHECK_LE(peak_memory() - before, 32 * MIB);
    acc_wait(1);
    int last;
    acc_memcpy_from_device(&last, target, sizeof last);
    CHECK_EQ(last, 11999);
}

/* Many small copies fit in the backlog, so this returns though the gate never opens.  */
static void rows(void)
{
    enum { ROWS = 40000 };
    double *rows = calloc(2 * ROWS, sizeof *rows);
    char *field = malloc(16 * MIB);
#pragma acc enter data create(rows[:2 * ROWS], field[:16 * MIB])
    close_gate(1);
#pragma acc update self(field[:16 * MIB]) async(1)
    for (int i = 0; i < ROWS; i++) {
#pragma acc update self(rows[2 * i : 1]) async(1)
#pragma acc update device(rows[2 * i + 1 : 1]) async(1)
    }
    CHECK(!acc_async_test(1));
    pass();
    fflush(stdout);
    _exit(0);
}

#pragma acc routine seq
static __attribute__((noipa)) int one_from_a_large_frame(int index)
{
    volatile int frame[12 * KIB];
    frame[index] = 1;
    return frame[index];
}

/* A hardware queue has 256 packets, and under GCC 12 a larger stack needs new scratch.  */
static void long_kernel(void)
{
    enum { LAUNCHES = 300 };
    int count[1] = {0};
#pragma acc enter data copyin(count)
    close_gate(1);
    for (int launch = 0; launch < LAUNCHES; launch++) {
#pragma acc serial present(count)
        count[0]++;
    }
    open_gate();
    close_gate(1);
    usleep(100000);
#pragma acc serial present(count)
    count[0] += one_from_a_large_frame(count[0]);
    open_gate();
#pragma acc exit data copyout(count)
    CHECK_EQ(count[0], LAUNCHES + 1);
}

/* No clause names the sums, so GCC reads them back as soon as each call returns.  */
static __attribute__((noipa)) void kernels(int queue)
{
    static int terms[2];
    int first = 0, second = 0;
#pragma acc enter data create(terms)
#pragma acc serial present(terms) async(1)
    {
        for (volatile int i = 0; i < 100000; i++) {}
        terms[0] = 3, terms[1] = 4;
    }
#pragma acc kernels present(terms) async(1)
    first = terms[0] + terms[1];
#pragma acc kernels present(terms) num_gangs(queue) async(queue) wait(1)
    second = terms[0] * terms[1];
#pragma acc wait
    CHECK(first == 7 && second == 12);
}

int main(int argc, char **argv)
{
    require_device();
    if (CASE("memory")) {
        stacks();
        pipeline(1);
        pipeline(0);
    } else if (CASE("backlog"))
        backlog();
    else if (CASE("kernels"))
        kernels(2);
    else if (CASE("rows"))
        rows();
    else if (CASE("long_kernel"))
        long_kernel();
    else
        FAIL("no such case");
    return pass();
}
