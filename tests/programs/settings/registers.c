/* A vector kernel with so many values live that 16 of its waves do not fit a compute unit.  */
#include "device.h"
#include "repeat.h"

#ifndef CLAUSE
#define CLAUSE
#endif

enum { N = 128 };

#ifdef FEWER
#define EACH_TERM(f) TEN(f, 1)
#else
#define EACH_TERM(f) TEN(f, 1) TEN(f, 2) TEN(f, 3) TEN(f, 4) TEN(f, 5)
#endif
#define LOAD(n) double term##n = x[i + n] * n;
#define SUM(n) sum += term##n;
#define WEIGH(n) result += term##n * sum;
#define FORMULA(i, out)                \
    {                                  \
        double sum = 0, result = 0;    \
        EACH_TERM(LOAD) EACH_TERM(SUM) \
        EACH_TERM(WEIGH) out = result; \
    }

int main(void)
{
    require_device();
    double x[N + 60], y[N];
    for (int i = 0; i < LENGTH(x); i++)
        x[i] = i % 7;

    int workers = 0;
#pragma acc parallel loop worker CLAUSE copyin(x) copyout(y) copy(workers)
    for (int half = 0; half < 2; half++) {
        workers = __builtin_goacc_parlevel_size(1);
#pragma acc loop vector
        for (int i = half * N / 2; i < (half + 1) * N / 2; i++)
            FORMULA(i, y[i])
    }
    for (int i = 0; i < N; i++) {
        double expected;
        FORMULA(i, expected)
        CHECK(y[i] == expected);
    }
    printf("%d\n", workers);
    return pass();
}
