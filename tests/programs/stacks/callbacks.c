/* A hundred functions in a table each take a callback, so any might call any other.  None does.  */
#include "device.h"
#include "repeat.h"

#pragma omp declare target
typedef long source(long);
#define DEFINE(n)                      \
    static long rule##n(source *next)  \
    {                                  \
        volatile long frame[2000];     \
        frame[n] = next(n);            \
        return frame[n];               \
    }
HUNDRED(DEFINE, 1)
#define NAME(n) rule##n,
long (*rules[])(source *) = {HUNDRED(NAME, 1)};
static long triple(long value) { return 3 * value; }
#pragma omp end declare target

int main(void)
{
    require_device();
    long sum = 0;
    int teams = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(sum, teams)
    for (int i = 0; i < 100; i++) {
        assert_on_device();
        sum += rules[i](triple);
        if (i == 0)
            teams = omp_get_num_teams();
    }
    CHECK_EQ(sum, 3 * 14950);
    printf("%d teams\n", teams);
    return pass();
}
