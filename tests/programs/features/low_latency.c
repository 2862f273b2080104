/* Tells whether the low-latency heap in LDS can give each team as many bytes as the argument.  */
#pragma omp requires dynamic_allocators

#include "device.h"

enum { TEAMS = 2 };

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 2);
    require_device();
    int size = atoi(argv[1]), served = 0;
#pragma omp target teams num_teams(TEAMS) thread_limit(2) reduction(+ : served)
#pragma omp parallel num_threads(1) reduction(+ : served)
    {
        assert_on_device();
        omp_alloctrait_t traits[] = {
            {omp_atk_fallback, omp_atv_null_fb},
            {omp_atk_access, omp_atv_cgroup},
        };
        omp_allocator_handle_t lds = omp_init_allocator(omp_low_lat_mem_space, 2, traits);
        volatile char *block = omp_alloc(size, lds);
        if (block != NULL) {
            block[0] = block[size - 1] = 1 + omp_get_team_num();
            served = block[0] + block[size - 1] == 2 + 2 * omp_get_team_num();
        }
        omp_free((char *)block, lds);
    }
    CHECK(served == 0 || served == TEAMS);
    puts(served ? "served" : "refused");
    return pass();
}
