/* Valid OpenMP programs that a careless saving of round trips would break.  */
#include <pthread.h>

#include "device.h"
#include "flag.h"

enum { ROUNDS = 200 };

/* Data that is shaped like a table follows the unmapping of a region whose block lives on.  */
static void table_or_data(void)
{
    long kept[2] = {0}, words[2] = {3, 4}, seen[2];
#pragma omp target nowait map(kept)
    kept[0] = 1;
#pragma omp target enter data map(to : kept)
#pragma omp taskwait
#pragma omp target enter data map(to : words)
#pragma omp target data use_device_addr(words)
    from_device(0, seen, words, sizeof seen);
    CHECK(seen[0] == 3 && seen[1] == 4);
#pragma omp target exit data map(release : kept, words)
}

static struct { int *cells; } box;

/* Each of these copies fills the block that was allocated last, and holds no address in it.  */
static void pointers_are_no_tables(void)
{
    int cells[4] = {0};
    box.cells = cells;
#pragma omp target enter data map(alloc : box)
#pragma omp target map(always, to : box) map(tofrom : box.cells[:4])
    box.cells[1] = 1;
#pragma omp target exit data map(delete : box)
    CHECK_EQ(cells[1], 1);

#pragma omp target enter data map(to : cells)
#pragma omp target enter data map(alloc : box)
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
#pragma omp target update to(box)
#pragma omp target map(tofrom : box.cells[:4]) nowait
        box.cells[2] = 2;
        /* The other thread detaches the pointer meanwhile.  */
        usleep(200000);
    }
#pragma omp target exit data map(from : box, cells)
    CHECK(box.cells == cells && cells[2] == 2);
}

#if __GNUC__ >= 16
/* Only an iterator's first item has an entry in the table.  */
static void iterators(void)
{
    static long first[4] = {1}, second[4] = {2}, *rows[2] = {first, second}, sum;
    static struct { long *rows[2]; } both = {{first, second}};
#pragma omp target enter data map(to : first, sum)
#pragma omp target map(iterator(i = 0 : 2), tofrom : rows[i][:4]) map(alloc : sum)
    sum = 1;
    CHECK_EQ(second[0], 2);
#pragma omp target enter data map(to : both)
#pragma omp target map(alloc : sum, both) map(iterator(i = 0 : 2), to : both.rows[i][:4])
    sum += both.rows[0][0] + both.rows[1][0];
#pragma omp target exit data map(from : sum) map(release : both, first)
    CHECK_EQ(sum, 4);
}
#else
static void iterators(void) {}
#endif

static int left[4], right[4];

static void *keep_mapped(void *flag)
{
    int value = 0;
    while (value != 1)
        from_device(0, &value, flag, sizeof value);
#pragma omp target enter data map(to : left, right)
    to_device(0, flag, (int[]){2}, sizeof value);
    return NULL;
}

static __attribute__((noipa)) void add_to_both(int *flag, int waits)
{
#pragma omp target map(tofrom : left, right) is_device_ptr(flag)
    {
        __atomic_store_n(flag, waits, __ATOMIC_SEQ_CST);
        left[0] = right[0] = !waits || await_host(flag, 2);
    }
}

/* A region's block outlives it, and a later construct runs two updates of that while it waits.  */
static void updates_are_no_copy_back(int *flag)
{
    pthread_t other;
    add_to_both(flag, 0);
    CHECK_EQ(pthread_create(&other, NULL, keep_mapped, flag), 0);
    add_to_both(flag, 1);
    pthread_join(other, NULL);
#pragma omp parallel num_threads(1)
    {
#pragma omp task depend(out : other)
        ;
#pragma omp target update from(left) nowait depend(inout : other)
#pragma omp task depend(inout : other)
        {
            right[0] = 99;
#pragma omp target update to(right)
        }
#pragma omp target update from(right) nowait depend(inout : other)
#pragma omp target depend(inout : other)
        assert_on_device();
    }
    CHECK(left[0] == 1 && right[0] == 99);
}

static int halves[2], *flags;
static pthread_barrier_t barrier;

/* Whichever thread ends last copies back what both have written.  */
static void *write_half(void *which)
{
    long half = (long)which;
    int *arrivals = flags, own[2];
    for (int round = 1; round <= ROUNDS; round++) {
#pragma omp target map(tofrom : halves) map(from : own) is_device_ptr(arrivals)
        {
            own[0] = meet(arrivals, 2 * round);
            for (volatile int delay = 0; delay < (half == round % 2) * round; delay++)
                ;
            halves[half] = round;
        }
        pthread_barrier_wait(&barrier);
        CHECK(own[0] && halves[0] == round && halves[1] == round);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void shared_block(void)
{
    pthread_t other;
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK_EQ(pthread_create(&other, NULL, write_half, (void *)1), 0);
    write_half(0);
    pthread_join(other, NULL);
}

static void *answer(void *unused)
{
    for (int round = 1; round <= 3; round++) {
        int asked = 0;
        while (asked != round)
            from_device(0, &asked, flags + 1, sizeof asked);
        to_device(0, flags + 2, &asked, sizeof asked);
    }
    return unused;
}

/* The kernel's own copy back must not hold up the copy that it is waiting for.  */
static void dialogue(void)
{
    pthread_t other;
    CHECK_EQ(pthread_create(&other, NULL, answer, NULL), 0);
    int *words = flags;
    for (int round = 1; round <= 3; round++) {
        int is_answered;
#pragma omp target map(from : is_answered) is_device_ptr(words)
        {
            __atomic_store_n(words + 1, round, __ATOMIC_SEQ_CST);
            is_answered = await_host(words + 2, round);
        }
        CHECK(is_answered);
    }
    pthread_join(other, NULL);
}

/* One region copies back more, and then less, than it did the time before.  */
static void changing_sizes(void)
{
    int a[100], b[100];
    for (int round = 0; round < 12; round++) {
        int n = round % 4 < 2 ? 3 : 100;
#pragma omp target map(from : a[:n], b[:103 - n])
        a[n - 1] = round, b[102 - n] = -round;
        CHECK(a[n - 1] == round && b[102 - n] == -round);
    }
}

int main(void)
{
    require_device();
    flags = omp_target_alloc(3 * sizeof *flags, 0);
    to_device(0, flags, (int[3]){0}, 3 * sizeof *flags);
    table_or_data();
    pointers_are_no_tables();
    iterators();
    updates_are_no_copy_back(omp_target_alloc(sizeof(int), 0));
    shared_block();
    dialogue();
    changing_sizes();
    return pass();
}
