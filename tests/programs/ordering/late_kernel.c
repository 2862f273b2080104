/* A queued kernel is held up, so that whatever fails to wait for it goes ahead.  */
#include "device.h"
#include "flag.h"

enum { FRAME = 16 * KIB };

enum { GATE, RESULT, COPY };

#pragma acc routine seq
static int deep(int levels)
{
    volatile int frame[64];
    frame[0] = levels;
    return levels ? deep(levels - 1) + frame[0] : 0;
}

/* Whether its large frame is intact when the gate opens.  */
#pragma acc routine seq
static __attribute__((noinline)) int wait_at(int *gate)
{
    volatile int frame[FRAME];
    for (int i = 0; i < FRAME; i++)
        frame[i] = i;
    int is_intact = await_host(gate, 1);
    for (int i = 0; i < FRAME; i++)
        is_intact &= frame[i] == i;
    return is_intact;
}

int main(int argc, char **argv)
{
    require_device();
    int values[3] = {0}, *cell = acc_malloc(sizeof values);
    acc_memcpy_to_device(cell, values, sizeof values);
#pragma acc serial deviceptr(cell) async(1)
    cell[RESULT] = wait_at(&cell[GATE]);
    /* By now the frame is in use.  */
    usleep(100000);
    if (CASE("kernel")) {
#pragma acc serial deviceptr(cell) async(1)
        cell[COPY] = cell[RESULT];
    } else if (CASE("guards")) {
        /* Its guards lie within that frame.  */
#pragma acc serial deviceptr(cell) async(1)
        cell[COPY] = deep(cell[RESULT]);
    } else {
#if __GNUC__ >= 16
        acc_memcpy_device_async(&cell[COPY], &cell[RESULT], sizeof *cell, 1);
#endif
    }
    usleep(100000);
    values[GATE] = 1;
    acc_memcpy_to_device(&cell[GATE], &values[GATE], sizeof *values);
    acc_wait(1);
    acc_memcpy_from_device(values, cell, sizeof values);
    CHECK(values[RESULT] == 1 && values[COPY] == 1);
    return pass();
}
