/* Known work for the profile and the timeline.  */
#include <malloc.h>

#include "device.h"

static void launch(int teams)
{
#pragma omp target teams num_teams(teams) thread_limit(2)
    assert_on_device();
}

int main(int argc, char **argv)
{
    if (CASE("fault")) {
        launch(1);
        volatile int *wild = (int *)(16 * KIB);
#pragma omp target is_device_ptr(wild)
        *wild = 1;
    } else if (CASE("long")) {
        char byte = 0, *block = omp_target_alloc(1, 0);
        size_t before = 0;
        for (int round = 0; round < 5000; round++) {
            to_device(0, block, &byte, 1);
            if (round == 100)
                before = mallinfo2().uordblks;
        }
        CHECK_LE(mallinfo2().uordblks, before + 16 * KIB);
        launch(1);
    } else {
        static char host[3000];
        char *first = omp_target_alloc(MIB, 0), *second = omp_target_alloc(MIB, 0);
        to_device(0, first, host, 3000);
        to_device(0, first, host, 1000);
        CHECK_EQ(omp_target_memcpy(second, first, 500, 0, 0, 0, 0), 0);
        from_device(0, host, second, 200);
        omp_target_free(first, 0);
        omp_target_free(second, 0);
        omp_target_free(omp_target_alloc(MIB, 0), 0);
        for (int teams = 2; teams <= 4; teams++)
            launch(teams);
        for (int region = 0; region < 4; region++) {
#pragma omp target nowait
            for (volatile int i = 0; i < 2000; i++)
                continue;
        }
#pragma omp taskwait
    }
    return pass();
}
