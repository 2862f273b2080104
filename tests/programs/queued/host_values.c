/* Queued work gets the host's values as they were at its construct, except for what earlier
   queued work changes; and a late copy back harms nothing.  */
#include <pthread.h>
#include <sys/mman.h>

#include "gate.h"

#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"

enum { STEPS = 6 };
static long seen[STEPS];

static void check_seen(long factor)
{
#pragma acc update self(seen)
    for (int step = 0; step < STEPS; step++)
        CHECK_EQ(seen[step], factor * (step + 1));
}

/* GCC maps a scalar that is declared inside a data region to and from each region in it: a local
   one through a temporary, and a static one as it is.  */
static void loop_variables(void)
{
    close_gate(1);
#pragma acc data present(seen)
    for (int step = 0; step < STEPS; step++) {
        static long kept;
        long changed = step % 2, scratch;
        kept = step + 1;
#pragma acc parallel num_gangs(1) num_workers(1) async(1)
        {
            scratch = kept + changed;
            changed += 10;
            seen[step] = 2 * scratch - 2 * (step % 2);
        }
    }
    open_gate();
    check_seen(2);
}

static __attribute__((noipa)) void queue_and_return(int first)
{
#pragma acc data present(seen)
    for (int step = first; step < first + STEPS / 2; step++) {
        long scratch;
#pragma acc parallel num_gangs(1) num_workers(1) async(1)
        {
            scratch = step + 1;
            seen[step] = 3 * scratch;
        }
    }
}

static __attribute__((noipa)) void wait_in_a_full_frame(void)
{
    volatile unsigned char frame[2 * KIB];
    for (int i = 0; i < LENGTH(frame); i++)
        frame[i] = 0xa5;
    open_gate();
    for (int i = 0; i < LENGTH(frame); i++)
        CHECK_EQ(frame[i], 0xa5);
}

/* The temporary starts with the very bytes that the later frame has in its place.  */
static __attribute__((noipa)) void queue_a_twin_and_return(void)
{
    unsigned long scratch = 0xa5a5a5a5a5a5a5a5;
#pragma acc kernels async(1)
    scratch++;
}

static void *queue_in_a_thread(void *unused)
{
    queue_and_return(STEPS / 2);
    return NULL;
}

/* One temporary's frame is reused, and the other's whole stack is gone.  */
static void dead_temporaries(void)
{
    enum { STACK = MIB };
    close_gate(1);
    void *stack = mmap(NULL, STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK);
    CHECK_EQ(pthread_create(&thread, &attributes, queue_in_a_thread, NULL), 0);
    pthread_join(thread, NULL);
    queue_and_return(0);
    munmap(stack, STACK);
    wait_in_a_full_frame();
    check_seen(3);
    close_gate(1);
    queue_a_twin_and_return();
    wait_in_a_full_frame();
}

/* Beyond a page and beyond the staging buffer, on the stack and off it.  */
static void private_arrays(void)
{
    long local[513], large[40000];
    static long kept[40000];
    close_gate(1);
    for (int step = 0; step < STEPS; step++) {
        local[512] = large[39999] = kept[39999] = step + 1;
#pragma acc parallel num_gangs(1) num_workers(1) firstprivate(local, step) present(seen) async(1)
        seen[step] = local[512];
#pragma acc parallel num_gangs(1) num_workers(1) copyin(large) present(seen) async(1)
        seen[step] += large[39999];
#pragma acc parallel num_gangs(1) num_workers(1) firstprivate(kept) present(seen) async(1)
        seen[step] += 2 * kept[39999];
    }
    open_gate();
    check_seen(4);
}

/* ROCr leaves the pages of a large copy open to the GPU, which is no sign that a kernel wrote them.  */
static void beside_a_large_copy(void)
{
    enum { LARGE = MIB + 64 };
    static char memory[LARGE + 8] __attribute__((aligned(8)));
    long *scalar = (long *)(memory + LARGE);
    char *target = acc_malloc(LARGE);
    acc_memcpy_from_device(memory, target, LARGE);
    close_gate(1);
    for (int step = 0; step < STEPS; step++) {
        *scalar = step + 1;
#pragma acc serial copyin(scalar[:1]) firstprivate(step) present(seen) async(1)
        seen[step] = 5 * *scalar;
    }
    open_gate();
    check_seen(5);
    acc_free(target);
}

/* Here the variables are real, and each region takes over what the one before brought back.  */
static void chains(void)
{
    static int kept;
    int local = 0, pair[2] = {0, 0}, back_to_zero = 0;
    close_gate(1);
    for (int step = 0; step < STEPS; step++) {
#pragma acc serial copy(local, kept, pair, back_to_zero) async(1)
        local += 1, kept += 2, pair[0] += pair[1], back_to_zero ^= 1;
#pragma acc serial copy(pair[1 : 1]) wait(1) async(2)
        pair[1] += 1;
#pragma acc wait(2) async(1)
    }
    open_gate();
    CHECK(local == STEPS && kept == 2 * STEPS && back_to_zero == 0);
    CHECK(pair[0] == STEPS * (STEPS - 1) / 2 && pair[1] == STEPS);
}

/* A source that a queued copy writes in part.  */
static void partial_update(void)
{
    int row[3] = {1, 2, 3}, out[3], seven = 7;
    int *one = acc_malloc(sizeof seven), *three = acc_malloc(sizeof row);
    acc_memcpy_to_device(one, &seven, sizeof seven);
    close_gate(1);
    acc_memcpy_from_device_async(row + 1, one, sizeof seven, 1);
    acc_memcpy_to_device_async(three, row, sizeof row, 1);
    acc_memcpy_from_device_async(out, three, sizeof row, 1);
    open_gate();
    CHECK(out[0] == 1 && out[1] == 7 && out[2] == 3);
}

/* Two mappings of one page, as a ring buffer has.  */
static void aliases(void)
{
    int file = memfd_create("ring", 0), out = 0;
    CHECK_EQ(ftruncate(file, 4 * KIB), 0);
    int *a = mmap(NULL, 4 * KIB, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    int *b = mmap(NULL, 4 * KIB, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close_gate(1);
#pragma acc serial copyout(a[:1]) async(1)
    *a = 42;
#pragma acc serial copyin(b[:1]) copyout(out) async(1)
    out = *b;
    /* This brings back what was there at the start, but no longer is.  */
#pragma acc serial copyout(b[:1]) async(1)
    *b = 0;
    open_gate();
    CHECK(out == 42 && *a == 0);
}

/* More than the backlog may hold, so it is sent or saved before the call returns.  */
static void *huge_stack_source(void *is_gated)
{
    char source[25 * MIB], last;
    char *target = acc_malloc(sizeof source);
    if (is_gated)
        close_gate(1);
    source[sizeof source - 1] = 1;
    acc_memcpy_to_device_async(target, source, sizeof source, 1);
    *(volatile char *)&source[sizeof source - 1] = 2;
    open_gate();
    acc_memcpy_from_device(&last, target + sizeof source - 1, 1);
    CHECK_EQ(last, 1);
    acc_free(target);
    return NULL;
}

int main(void)
{
    require_device();
#pragma acc enter data create(seen)
    loop_variables();
    dead_temporaries();
    private_arrays();
    beside_a_large_copy();
    chains();
    partial_update();
    aliases();

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 32 * MIB);
    for (long is_gated = 0; is_gated <= 1; is_gated++) {
        pthread_t thread;
        CHECK_EQ(pthread_create(&thread, &attributes, huge_stack_source, (void *)is_gated), 0);
        pthread_join(thread, NULL);
    }
    return pass();
}
