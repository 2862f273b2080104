/* Neither the driver's work per operation nor the memory held grows with use.  */
#include "device.h"
#include "usage.h"

enum { LIVE_BLOCKS = 100000 };

static void many_allocations(void)
{
    static long *blocks[LIVE_BLOCKS];
    require_device();
    for (int i = 0; i < LIVE_BLOCKS; i++)
        CHECK((blocks[i] = omp_target_alloc(64, 0)) != NULL);

    long before = 0;
    for (long round = 0; round < 200; round++) {
        if (round == 10)
            before = memory_ioctls();
        long *kept = blocks[round * 499], *fresh = omp_target_alloc(64, 0), result;
        to_device(0, kept, &round, sizeof round);
#pragma omp target is_device_ptr(kept, fresh)
        *fresh = *kept + 1;
        from_device(0, &result, fresh, sizeof result);
        CHECK_EQ(result, round + 1);
        omp_target_free(fresh, 0);
    }
    CHECK_EQ(memory_ioctls(), before);
    for (int i = 0; i < LIVE_BLOCKS; i++)
        omp_target_free(blocks[i], 0);
}

/* For a device that skips kernels.  */
static void many_launches(long launches)
{
    struct usage before = {0};
    for (long launch = -1000; launch < launches; launch++) {
        if (launch == 0)
            before = usage();
#pragma omp target
        assert_on_device();
    }
    check_no_growth(before, 64 * KIB);
    CHECK_LE(launches, counter("kernels"));
}

/* Each size needs more stack and arena than the last, and the smaller ones must not pile up.  */
static void growing_launches(void)
{
    enum { MOST_TEAMS = 100, TEAM_BYTES = 64 * KIB + 16 * 32 * KIB };
#pragma omp target
    assert_on_device();
    long before = counter("vram_bytes");
    for (int teams = 1; teams <= MOST_TEAMS; teams++) {
#pragma omp target teams num_teams(teams) thread_limit(16)
        assert_on_device();
    }
    CHECK_LE(counter("vram_bytes") - before, 10L * MOST_TEAMS * TEAM_BYTES);
}

int main(int argc, char **argv)
{
    if (CASE("allocations"))
        many_allocations();
    else if (CASE("launches"))
        many_launches(atol(argv[2]));
    else if (CASE("sizes"))
        growing_launches();
    else
        FAIL("no such case");
    return pass();
}
