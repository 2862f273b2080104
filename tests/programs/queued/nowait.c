/* `nowait` regions on a small GPU, with different numbers of teams, and under GCN_NOWAIT.  */
#include "device.h"

enum { REGIONS = 24 };

/* All together, their stacks do not fit.  */
static void stacks(void)
{
    static int rows[REGIONS][64];
#pragma omp target data map(rows)
#pragma omp parallel num_threads(1)
    for (int r = 0; r < REGIONS; r++) {
#pragma omp target teams distribute parallel for nowait num_teams(8) map(alloc : rows)
        for (int i = 0; i < 64; i++) {
            assert_on_device();
            rows[r][i] = r + i;
        }
    }
    for (int r = 0; r < REGIONS; r++)
        CHECK_EQ(rows[r][63], r + 63);
}

/* Nor do their blocks, which the team's other thread frees.  */
static void blocks(size_t size)
{
    char *data = malloc(REGIONS * size);
    int count = 0;
#pragma omp target data map(count)
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int r = 0; r < REGIONS; r++) {
        char *piece = data + r * size;
#pragma omp target nowait map(alloc : piece[:size], count)
        for (int i = 0; i < 20000; i++)
            __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
    }
    CHECK_EQ(count, REGIONS * 20000);
}

static void ordered(void)
{
    int value = 1;
#pragma omp target data map(value)
#pragma omp parallel num_threads(1)
    for (int r = 0; r < 4; r++) {
#pragma omp target nowait map(alloc : value)
        {
            for (volatile int i = 0; i < (r == 0 ? 300000 : 0); i++) {}
            value = 10 * value + r;
        }
    }
    CHECK_EQ(value, 10123);
}

/* libgomp's device code has one variable for the number of teams.  */
static void team_counts(void)
{
    int seen[2] = {0, 0};
#pragma omp target data map(seen)
#pragma omp parallel num_threads(1)
    for (int r = 0; r < 2; r++) {
#pragma omp target teams nowait num_teams(r + 1) thread_limit(1) map(alloc : seen)
        {
            for (volatile int i = 0; i < (r == 0 ? 300000 : 0); i++) {}
            seen[r] = omp_get_num_teams();
        }
    }
    CHECK(seen[0] == 1 && seen[1] == 2);
}

int main(int argc, char **argv)
{
    require_device();
    if (CASE("stacks"))
        stacks();
    else if (CASE("blocks"))
        blocks(8 * MIB);
    else if (CASE("team_counts"))
        team_counts();
    else if (CASE("ordered"))
        ordered();
    else
        FAIL("no such case");
    return pass();
}
