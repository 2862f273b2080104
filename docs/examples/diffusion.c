/* Lets heat spread along a rod, with one launch for each time step. */

#include <omp.h>
#include <stdio.h>

enum { CELLS = 4096, STEPS = 20 };

static void diffuse(double *next, const double *now)
{
#pragma omp target teams distribute parallel for map(alloc : next[:CELLS], now[:CELLS])
    for (int i = 1; i < CELLS - 1; i++)
        next[i] = omp_is_initial_device() ? -1 : (now[i - 1] + 2 * now[i] + now[i + 1]) / 4;
}

int main(void)
{
    static double rod[2][CELLS];
    rod[0][CELLS / 2] = 1000;

#pragma omp target data map(tofrom : rod)
    for (int step = 0; step < STEPS; step++)
        diffuse(rod[(step + 1) % 2], rod[step % 2]);

    double middle = rod[STEPS % 2][CELLS / 2];
    printf("the middle has cooled to %.3f, on the %s\n", middle, middle < 0 ? "host" : "GPU");
    return middle < 0;
}
