/* Only an optimised build has lanes that can race.  */
#include "cases.h"

DEFINE(histogram)
{
    int *bins = calloc(n, sizeof *bins), *keys = calloc(n, sizeof *keys);
    for (int i = 0; i < n; i++)
        keys[i] = PICK(i / 2, n - 1 - i);
#pragma omp target simd map(bins[0 : n]) map(to : keys[0 : n])
    for (int i = 0; i < n; i++)
        bins[keys[i]] += 1; // histogram: race
}

DEFINE(carried)
{
    int distance = PICK(length / 512, length / 4096);
#pragma omp target simd map(x[0 : n])
    for (int i = 8; i < n - 8; i++)
        x[i + distance] = x[i] + 1; // carried: race
}

int main(int argc, char **argv)
{
    RUN(histogram) RUN(carried)
    return pass();
}
