/* Prints each device's ICVs and the launch size that they give, then changes them there.  */
#include "device.h"

static void show(int device)
{
    int number, default_device, max_teams, limit, teams, threads;
#pragma omp target device(device) map(from : number, default_device, max_teams, limit)
    {
        assert_on_device();
        number = omp_get_device_num();
        default_device = omp_get_default_device();
        max_teams = omp_get_max_teams();
        limit = omp_get_teams_thread_limit();
    }
#pragma omp target teams device(device) map(from : teams, threads)
#pragma omp parallel
    if (omp_get_team_num() == 0 && omp_get_thread_num() == 0) {
        teams = omp_get_num_teams();
        threads = omp_get_num_threads();
    }
    printf("device %d: default %d, ICVs %dx%d, launch %dx%d\n", number, default_device, max_teams,
           limit, teams, threads);
}

int main(void)
{
    require_device();
    show(0);
    show(1);
#pragma omp target device(1)
    {
        omp_set_num_teams(7);
        omp_set_teams_thread_limit(1);
    }
    show(0);
    show(1);
    return pass();
}
