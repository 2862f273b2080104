/* Each case makes one mistake, on the line whose comment names the case and the kind of finding.
   With -DFIXED it makes none.  The argument chooses a case, and without one all run.  */
#ifndef CASES_H
#define CASES_H

#include "check.h"

#ifdef FIXED
#define PICK(wrong, right) right
#else
#define PICK(wrong, right) wrong
#endif

/* The compiler must not know it.  */
static volatile int length = 2048;

static double *ramp(int n)
{
    double *x = (double *)malloc(n * sizeof *x);
    for (int i = 0; i < n; i++)
        x[i] = i;
    return x;
}

#define RUN(name)                   \
    if (argc == 1 || CASE(#name)) { \
        int n = length;             \
        name(n, ramp(n), ramp(n));  \
    }

#define DEFINE(name) __attribute__((noinline)) static void name(int n, double *x, double *y)

#endif
