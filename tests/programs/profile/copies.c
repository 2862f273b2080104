/* Needless copies, the same program with the profile's advice followed, and copies that only look
   needless.  A comment marks each construct's line.  */
#include <signal.h>

#include "device.h"

#define N 20000
#define STEPS 4

static double table[N];
static struct {
    double in[N], out[N];
} pair;
struct mesh {
    int size;
    double *height;
};

static double *filled(int count, double value)
{
    double *data = malloc(count * sizeof *data);
    for (int i = 0; i < count; i++)
        data[i] = value + i;
    return data;
}

/* Not inlined, so that only its caller knows the array by name.  */
__attribute__((noipa)) static void advance(double *field)
{
#pragma omp target teams distribute parallel for simd map(tofrom : field[:N]) // advance
    for (int i = 0; i < N; i++)
        field[i] += table[i];
}

static void wasteful(void)
{
    double *water = filled(N, 1), weights[300] = {[7] = 5}, sum = 0;
    struct mesh mesh = {N, filled(N, 2)};
    for (int step = 0; step < STEPS; step++)
        advance(water);
#pragma omp target enter data map(to : mesh.height[:N])
    for (int step = 0; step < STEPS; step++) {
#pragma omp target update to(mesh.height[:N]) // update
        /* It is small enough to travel with the table of addresses.  */
#pragma omp target map(to : weights) map(tofrom : sum) nowait // packed
        sum += weights[7];
#pragma omp taskwait
    }
#pragma omp target exit data map(from : mesh.height[:N]) // exit
    CHECK(water[9] == 10 + STEPS * 9 && sum == STEPS * 5 && mesh.height[1] == 3);
}

__attribute__((noipa)) static void advance_mended(double *field)
{
#pragma omp target teams distribute parallel for simd map(tofrom : field[:N]) map(to : table)
    for (int i = 0; i < N; i++)
        field[i] += table[i];
}

static void mended(void)
{
    double *water = filled(N, 1), weights[300] = {[7] = 5}, sum = 0;
    struct mesh mesh = {N, filled(N, 2)};
#pragma omp target data map(tofrom : water[:N]) map(to : table)
    for (int step = 0; step < STEPS; step++)
        advance_mended(water);
#pragma omp target enter data map(to : mesh.height[:N])
#pragma omp target data map(to : weights)
    for (int step = 0; step < STEPS; step++) {
#pragma omp target map(to : weights) map(tofrom : sum) nowait
        sum += weights[7];
#pragma omp taskwait
    }
#pragma omp target exit data map(release : mesh.height[:N])
    CHECK(water[9] == 10 + STEPS * 9 && sum == STEPS * 5 && mesh.height[1] == 3);
}

/* Every copy here sends bytes that have been sent before, and none can be left out.  */
static void restoring(void)
{
    double *work = filled(N, 1), *scratch = filled(N, 2), *result = filled(N, 0);
#pragma omp target data map(alloc : work[:N], result[:N])
    for (int step = 0; step < STEPS; step++) {
#pragma omp target update to(work[:N])
#pragma omp target
        result[5] = work[5] *= 2;
#pragma omp target update from(result[:N])
        CHECK(result[5] == 12);
        result[5] = 0;
    }
    double first = 0, second = 0;
#pragma omp target map(to : scratch[:N]) map(from : first)
    first = scratch[0] += 1;
#pragma omp target map(to : scratch[:N]) map(from : second)
    second = scratch[0] += 1;
    CHECK(first == 3 && second == 3);
}

/* The only copy that fills new memory, and a mapping that now and then undoes a kernel's change.  */
static void filling(void)
{
    double *made = filled(N, 0), *force = filled(N, 1), sum = 0;
#pragma omp target map(from : made[:N])
    for (int i = 0; i < N; i++)
        made[i] = 7;
    double *block = omp_target_alloc(N * sizeof *made, 0);
    omp_target_memcpy(block, made, N * sizeof *made, 0, 0, 0, HOST);
    for (int step = 0; step < 9; step++) {
#pragma omp target map(to : force[:N]) map(tofrom : sum) // force
        sum += force[0] += step == 4;
    }
    CHECK(sum == 10);
}

/* One array is mapped again and again, though never with the same size.  */
static void shrinking(void)
{
    double *front = filled(N, 1), sum = 0;
    for (int count = N; count > N - STEPS; count--) {
#pragma omp target map(to : front[:count]) map(tofrom : sum) // shrinking
        sum += front[0];
    }
    CHECK(sum == STEPS);
}

/* The second copy undoes what the first kernel has done, so the data must not stay mapped.  */
static void scratch(void)
{
    double sum = 0;
    for (int step = 0; step < STEPS; step++) {
#pragma omp target map(to : table)
        table[1] = -1;
#pragma omp target map(to : table) map(tofrom : sum)
        sum += table[1];
    }
    CHECK(sum == STEPS);
}

static void members(void)
{
    for (int step = 0; step < STEPS; step++) {
#pragma omp target map(to : pair.in) map(from : pair.out) // members
        pair.out[0] = pair.in[0] + step;
    }
}

static void swapping(void)
{
    static double even[N], odd[N];
    for (int step = 0; step < 3; step++)
        advance_mended(step % 2 ? odd : even);
#pragma omp target data map(to : table)
    for (int step = 0; step < STEPS; step++) {
#pragma omp target map(always, to : table) // always
        table[0] += 0;
    }
}

int main(int argc, char **argv)
{
    require_device();
    for (int i = 0; i < N; i++)
        table[i] = i;
    if (CASE("mended"))
        mended();
    else if (CASE("restoring"))
        restoring();
    else if (CASE("filling"))
        filling();
    else if (CASE("shrinking"))
        shrinking();
    else if (CASE("scratch"))
        scratch();
    else if (CASE("members"))
        members();
    else if (CASE("swapping"))
        swapping();
    else
        wasteful();
    if (CASE("stopped")) {
        /* The plugin saves its measurements by itself, while the program makes no call.  */
        while (system("grep -qs 'target exit data' \"$GCN_PROFILE_DIRECTORY\"/*.json") != 0)
            usleep(50000);
        kill(getppid(), SIGTERM);
        pause();
    }
    return pass();
}
