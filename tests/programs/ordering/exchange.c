/* A running kernel and the host take turns with its data, by flags in pinned memory.  No packet
   comes between their accesses, so a copy engine must be given fences of its own.  */
#include <pthread.h>

#include "device.h"
#include "flag.h"

enum { ROWS = 64, COLUMNS = 128, COUNT = ROWS * COLUMNS, USED = COLUMNS / 2 };
enum { FIRST_WRITTEN = 1, FETCHED, SECOND_WRITTEN, REPLACED };

static int *data, *on_peer, *turn, copy[COUNT];
static const char *way;

static void move(void *to, void *from, int to_device, int from_device)
{
    size_t volume[] = {ROWS, USED}, origin[] = {0, 0}, whole[] = {ROWS, COLUMNS};
    if (strcmp(way, "rows") == 0)
        CHECK_EQ(omp_target_memcpy_rect(to, from, sizeof(int), 2, volume, origin, origin, whole,
                                        whole, to_device, from_device), 0);
    else
        CHECK_EQ(omp_target_memcpy(to, from, sizeof copy, 0, 0, to_device, from_device), 0);
}

static void await_turn(int step)
{
    while (__atomic_load_n(turn, __ATOMIC_SEQ_CST) < step)
        usleep(100);
}

static void *answer(void *unused)
{
    int is_by_peer = strcmp(way, "peer") == 0;
    int *near = is_by_peer ? on_peer : data;
    await_turn(FIRST_WRITTEN);
    if (is_by_peer)
        move(on_peer, data, 1, 0);
    move(copy, near, HOST, is_by_peer);
    for (int i = 0; i < COUNT; i++)
        copy[i] *= 3;
    __atomic_store_n(turn, FETCHED, __ATOMIC_SEQ_CST);

    await_turn(SECOND_WRITTEN);
    move(near, copy, is_by_peer, HOST);
    if (is_by_peer)
        move(data, on_peer, 0, 1);
    __atomic_store_n(turn, REPLACED, __ATOMIC_SEQ_CST);
    return unused;
}

int main(int argc, char **argv)
{
    require_device();
    way = argv[1];
    int *mine = data = omp_target_alloc(sizeof copy, 0), wrong = 0;
    int *flag = turn = omp_calloc(1, sizeof *turn, ompx_gnu_pinned_mem_alloc);
    on_peer = omp_target_alloc(sizeof copy, 1);
    pthread_t host;
    CHECK_EQ(pthread_create(&host, NULL, answer, NULL), 0);
#pragma omp target is_device_ptr(mine, flag) map(wrong)
    {
        assert_on_device();
        for (int i = 0; i < COUNT; i++)
            mine[i] = i;
        __atomic_store_n(flag, FIRST_WRITTEN, __ATOMIC_SEQ_CST);
        wrong += !await_host(flag, FETCHED);
        for (int i = 0; i < COUNT; i++)
            mine[i] = -1;
        __atomic_store_n(flag, SECOND_WRITTEN, __ATOMIC_SEQ_CST);
        wrong += !await_host(flag, REPLACED);
        for (int i = 0; i < COUNT; i++)
            wrong += i % COLUMNS < USED && mine[i] != 3 * i;
    }
    pthread_join(host, NULL);
    CHECK_EQ(wrong, 0);
    return pass();
}
