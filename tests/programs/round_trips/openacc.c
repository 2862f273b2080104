/* The round trips of OpenACC constructs.  */
#include "trips.h"

enum { RUN = 40 };

static long count[1];
static int small = 1;
static double wide = 2;

static void synchronous(void)
{
#pragma acc serial present(count) firstprivate(small, wide)
    count[0] = small + wide;
}

static void queued(void)
{
    for (int step = 0; step < RUN; step++) {
#pragma acc serial present(count) async(1)
        count[0]++;
    }
    acc_wait(1);
}

static void queued_with_scalars(void)
{
    for (int step = 0; step < RUN; step++) {
        char tiny = step;
#pragma acc serial present(count) firstprivate(tiny, step, small, wide) async(1)
        count[0] = step == 0 || count[0] == step ? tiny + wide - small : -1;
    }
    acc_wait(1);
}

static void queued_with_results(void)
{
    int a = 1, b = 2, c = 3;
#pragma acc serial copy(a, b, c) async(1)
    a++, b++, c++;
    acc_wait(1);
    CHECK(a == 2 && b == 3 && c == 4);
}

int main(void)
{
    require_device();
#pragma acc data copy(count)
    {
        expect_trips("a region with scalars", synchronous, 2, 1);
        expect_trips("a run of launches", queued, 3, 3);
        expect_trips("a launch with three results", queued_with_results, 3, 2);
        expect_trips("a run of launches with scalars", queued_with_scalars, RUN + 1, 3);
    }
    CHECK_EQ(count[0], RUN);
    return pass();
}
