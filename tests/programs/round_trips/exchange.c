/* A kernel writes data and calls the host, which copies that out and an answer in.  No packet
   comes between those accesses, so a copy engine must be given fences of its own.  */
#pragma omp requires reverse_offload

#include "device.h"

enum { ROWS = 64, COLUMNS = 128, COUNT = ROWS * COLUMNS, USED = COLUMNS / 2 };

static int *data, *on_peer, copy[COUNT];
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

static void answer(void)
{
    int host = omp_get_initial_device(), is_by_peer = strcmp(way, "peer") == 0;
    if (is_by_peer)
        move(on_peer, data, 1, 0);
    move(copy, is_by_peer ? on_peer : data, host, is_by_peer);
    for (int i = 0; i < COUNT; i++)
        copy[i] *= 3;
    move(is_by_peer ? on_peer : data, copy, is_by_peer, host);
    if (is_by_peer)
        move(data, on_peer, 0, 1);
}

int main(int argc, char **argv)
{
    require_device();
    way = argv[1];
    int *mine = data = omp_target_alloc(sizeof copy, 0), wrong = 0;
    on_peer = omp_target_alloc(sizeof copy, 1);
    /* As a number, the function stays out of the device's code.  */
    volatile long function = (long)answer;
#pragma omp target is_device_ptr(mine) map(wrong) firstprivate(function)
    {
        assert_on_device();
        for (int i = 0; i < COUNT; i++)
            mine[i] = i;
#pragma omp target device(ancestor : 1) map(always, to : function)
        ((void (*)(void))function)();
        for (int i = 0; i < COUNT; i++)
            wrong += i % COLUMNS < USED && mine[i] != 3 * i;
    }
    CHECK_EQ(wrong, 0);
    return pass();
}
