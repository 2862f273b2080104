/* The program of which version-1/ is a recording.  See README.md.  */
#include <openacc.h>

enum { COUNT = 256 };

long calls = 40;
#pragma acc declare copyin(calls)

static long squares[COUNT];

struct series {
    long *terms;
};

int main(void)
{
    struct series series = {squares};
#pragma acc data copyin(series) copy(series.terms[:COUNT])
    for (int round = 0; round < 2; round++) {
#pragma acc parallel num_gangs(2) num_workers(2) present(series, calls)
        {
#pragma acc loop gang worker
            for (long i = 0; i < COUNT; i++)
                series.terms[i] += i * i;
#pragma acc atomic
            calls++;
        }
    }
    return squares[COUNT - 1] != 2 * 255 * 255;
}
