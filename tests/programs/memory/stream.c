/* In STREAM's kernels, longer arrays add accesses to VRAM and none to host memory.  */
#include "device.h"
#include "emulator.h"

enum { SHORT = 1000, LONG = 21000, ACCESSES_PER_ELEMENT = 13, LANES = 64 };

#define KERNEL(clauses) _Pragma(#clauses) for (int i = 0; i < n; i++)
#define LOOP KERNEL(omp target teams distribute parallel for num_teams(2) thread_limit(2))

static double a[LONG], b[LONG], c[LONG];

static void stream(int n)
{
    double dot = 0;
    LOOP a[i] = 1;
    LOOP c[i] = a[i];
    LOOP b[i] = 3 * c[i];
    LOOP c[i] = a[i] + b[i];
    LOOP a[i] = b[i] + 3 * c[i];
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(2) reduction(+ : dot)
    for (int i = 0; i < n; i++)
        dot += a[i] * b[i];
    CHECK(dot == 45.0 * n);
}

int main(void)
{
    require_device();
    long host[3], vram[3];
#pragma omp target data map(alloc : a, b, c)
    for (int run = 0; run < 3; run++) {
        stream(run < 2 ? SHORT : LONG);
        host[run] = counter("kernel_host_accesses");
        vram[run] = counter("kernel_vram_accesses");
    }
    CHECK_EQ(host[2] - host[1], host[1] - host[0]);
    CHECK_LE(LONG * ACCESSES_PER_ELEMENT / LANES, vram[2] - vram[1]);
    return pass();
}
