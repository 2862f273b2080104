/* Under XNACK a queued kernel stores to the host's variables, and later constructs map them.  */
#include "gate.h"

static long global[3];

#pragma acc routine seq
static void dawdle(void)
{
    for (volatile int round = 0; round < 20000; round++)
        ;
}

/* The kernel gets the address of element 0, and the later constructs name element INDEX.  */
static void overwrite(long *data, int index, int is_implicit)
{
    long seen = 0;
    data[index] = 1;
    if (is_implicit) {
#pragma acc serial async(1)
        dawdle(), data[index] = 2;
    } else {
#pragma acc serial deviceptr(data) async(1)
        dawdle(), data[index] = 2;
    }
#pragma acc serial copyin(data[index:1]) copyout(seen) async(1)
    seen = data[index];
#pragma acc serial deviceptr(data) async(1)
    dawdle(), data[index] = 3;
    /* This brings back what was there at the start, but no longer is.  */
#pragma acc serial copyout(data[index:1]) async(1)
    data[index] = 1;
    open_gate();
    CHECK_EQ(seen, 2);
    CHECK_EQ(data[index], 1);
}

/* Such a pointer does not make every change of a variable the kernel's.  */
static void loop_variable(void)
{
    long sum = 0, *total = &sum;
    close_gate(1);
#pragma acc data create(global)
    {
        for (int step = 0; step < 5; step++) {
#pragma acc serial deviceptr(total) async(1)
            *total += step;
        }
        open_gate();
    }
    CHECK_EQ(sum, 10);
}

int main(void)
{
    long local[3];
    require_device();
    loop_variable();
    for (int is_implicit = 0; is_implicit <= 1; is_implicit++)
        for (int is_global = 0; is_global <= 1; is_global++) {
            overwrite(is_global ? global : local, 2, is_implicit);
            close_gate(1);
            overwrite(is_global ? global : local, 0, is_implicit);
        }
    return pass();
}
