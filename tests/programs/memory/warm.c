/* Once warm, launches, small copies and small allocations ask the driver for no memory.  */
#include "device.h"
#include "emulator.h"

enum { WARM_UP = 20, ROUNDS = 100 };

static char *block;

#ifdef _OPENACC
static void async_launch(void)
{
    int value = 1;
#pragma acc parallel num_gangs(1) copy(value) async(1)
    value++;
    acc_wait(1);
    CHECK_EQ(value, 2);
}
#else
static void empty_region(void)
{
#pragma omp target
    assert_on_device();
}

static void three_arrays(void)
{
    int a[16] = {1}, b[16] = {2}, c[16] = {0};
#pragma omp target map(tofrom : a, b, c)
    c[0] = a[0] + b[0];
    CHECK_EQ(c[0], 3);
}

static void teams_region(void)
{
#pragma omp target teams num_teams(3) thread_limit(2)
    assert_on_device();
}

static void nowait_region(void)
{
#pragma omp parallel num_threads(1)
    {
#pragma omp target nowait
        assert_on_device();
    }
}
#endif

static void small_copies(void)
{
    char buffer[4 * KIB] = "text";
    to_device(0, block, buffer, 8);
    to_device(0, block, buffer, sizeof buffer);
    from_device(0, buffer, block, 8);
    from_device(0, buffer, block, sizeof buffer);
}

static void small_allocation(void)
{
    void *other = omp_target_alloc(4 * KIB, 0);
    CHECK(other != NULL);
    omp_target_free(other, 0);
}

static void measure(const char *name, void (*operation)(void))
{
    for (int round = 0; round < WARM_UP; round++)
        operation();
    long before = memory_ioctls();
    for (int round = 0; round < ROUNDS; round++)
        operation();
    printf("%s: %ld\n", name, memory_ioctls() - before);
}

int main(void)
{
    require_device();
    block = omp_target_alloc(4 * KIB, 0);
#ifdef _OPENACC
    measure("async launch", async_launch);
#else
    measure("empty region", empty_region);
    measure("three arrays", three_arrays);
    measure("teams region", teams_region);
    measure("nowait region", nowait_region);
#endif
    measure("small copies", small_copies);
    measure("small allocation", small_allocation);
    return pass();
}
