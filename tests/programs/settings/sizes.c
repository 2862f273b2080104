/* Prints the size of a launch that asks for none.  */
#include "device.h"

int main(void)
{
    require_device();
    int teams = 0, threads = 0;
#pragma omp target teams map(tofrom : teams, threads)
#pragma omp parallel
    if (omp_get_team_num() == 0 && omp_get_thread_num() == 0) {
        assert_on_device();
        teams = omp_get_num_teams();
        threads = omp_get_num_threads();
    }
    printf("%dx%d\n", teams, threads);
    return pass();
}
