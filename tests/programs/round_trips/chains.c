/* Kernels that are sent ahead, and the copies between them.  The argument chooses how they end.  */
#include <pthread.h>

#include "../queued/gate.h"

static int cells[8];

#pragma acc routine seq
static int deep(int levels)
{
    volatile int frame[64];
    frame[0] = levels;
    return levels ? deep(levels - 1) + frame[0] : 0;
}

static void count(int launches)
{
    for (int launch = 0; launch < launches; launch++) {
#pragma acc serial present(cells) async(1)
        cells[0]++;
    }
}

static void say(void)
{
#pragma acc serial present(cells) async(1)
    __builtin_printf("%d\n", cells[0]);
}

static void fail(int aborts, int traps)
{
#pragma acc serial async(1)
    if (aborts)
        __builtin_abort();
    else if (traps)
        __builtin_trap();
    /* This relies on the kernel before it.  */
#pragma acc serial async(1)
    if (aborts)
        __builtin_trap();
}

static void leave(void)
{
#pragma acc serial present(cells) async(1)
    if (cells[0] > 0)
        __builtin_exit(7);
}

static void recurse(int levels)
{
#pragma acc parallel num_gangs(2) num_workers(1) present(cells) async(1)
    cells[1] = deep(levels);
}

/* The updates fill the block that was allocated last, and a launch with no block follows.  */
static void gaps_are_kept(void)
{
    int data[6] = {1, 2, 3, 4, 5, 6};
    close_gate(1);
#pragma acc enter data copyin(data)
    data[0] = data[5] = 9;
#pragma acc update device(data[0:1]) async(1)
#pragma acc update device(data[5:1]) async(1)
    count(1);
    open_gate();
#pragma acc exit data copyout(data)
    CHECK(data[0] == 9 && data[2] == 3 && data[5] == 9);
}

static int later[1];

static void *read_later(void *unused)
{
#pragma acc serial present(later, cells) async(1)
    cells[2] = later[0];
    return unused;
}

/* The update fills the block that this thread allocated last, but other kernels come first.  */
static void uploads_keep_their_turn(void)
{
    pthread_t other;
    close_gate(1);
    later[0] = 1;
#pragma acc enter data copyin(later)
    CHECK_EQ(pthread_create(&other, NULL, read_later, NULL), 0);
    pthread_join(other, NULL);
    later[0] = 2;
#pragma acc update device(later) async(1)
    count(1);
    usleep(50000);
#pragma acc serial present(later, cells)
    cells[3] = later[0];
    open_gate();
}

static int results[4];

static void add_one(void)
{
#pragma acc serial copy(results)
    for (volatile int round = 0; round < 10000; round++)
        results[0]++;
}

/* The second construct has no block, and the one that was allocated last is freed meanwhile.  */
static void no_other_block_is_fetched(void)
{
    static char spare[8 * MIB];
    add_one();
#pragma acc enter data copyin(results)
    count(1);
#pragma acc enter data create(spare) async(1)
#pragma acc exit data delete(spare) async(1)
    add_one();
#pragma acc exit data copyout(results) wait
    CHECK_EQ(results[0], 20000);
}

int main(int argc, char **argv)
{
    require_device();
#pragma acc enter data copyin(cells)
    /* The largest launch comes first, so that the later ones find room.  */
    recurse(1);
    acc_wait(1);
    close_gate(1);
    count(3);
    say();
    count(2);
    if (CASE("exit"))
        leave();
    fail(CASE("abort"), CASE("trap"));
    recurse(CASE("overflow") ? 200 : 3);
    recurse(4);
    count(1);
    say();
    open_gate();
    gaps_are_kept();
    uploads_keep_their_turn();
    no_other_block_is_fetched();
#pragma acc exit data copyout(cells)
    CHECK(cells[0] == 9 && cells[1] == 10 && cells[2] == 1 && cells[3] == 1);
    return pass();
}
