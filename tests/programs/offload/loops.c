/* Teams, parallel loops, schedules and the synchronisation inside a team.  */
#include "device.h"

enum { N = 1003, ROWS = 37, COLUMNS = 29, TEAMS = 3, THREADS = 4 };

static void combined_loop(void)
{
    static double x[N], y[N];
    for (int i = 0; i < N; i++) {
        x[i] = i;
        y[i] = N - i;
    }
#pragma omp target teams distribute parallel for map(to : x) map(tofrom : y)
    for (int i = 0; i < N; i++) {
        assert_on_device();
        y[i] += 2.5 * x[i];
    }
    for (int i = 0; i < N; i++)
        CHECK(y[i] == N + 1.5 * i);
}

static void collapsed_loop(void)
{
    static int cells[ROWS][COLUMNS];
#pragma omp target teams distribute parallel for collapse(2) num_teams(TEAMS) map(tofrom : cells)
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++) {
            assert_on_device();
            cells[row][column] += 100 * row + column;
        }
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++)
            CHECK_EQ(cells[row][column], 100 * row + column);
}

static void every_thread_of_every_team_runs_once(void)
{
    int visits[TEAMS][THREADS] = {{0}};
#pragma omp target teams num_teams(TEAMS) thread_limit(THREADS) map(tofrom : visits)
#pragma omp parallel num_threads(THREADS)
    {
        assert_on_device();
        visits[omp_get_team_num()][omp_get_thread_num()]++;
    }
    for (int team = 0; team < TEAMS; team++)
        for (int thread = 0; thread < THREADS; thread++)
            CHECK_EQ(visits[team][thread], 1);
}

static void work_sharing(void)
{
    int squares[N], mirrored[N], entries = 0, singles = 0;
#pragma omp target parallel num_threads(THREADS) map(from : mirrored) map(alloc : squares) \
    map(tofrom : entries, singles)
    {
        assert_on_device();
#pragma omp for schedule(dynamic, 50)
        for (int i = 0; i < N; i++)
            squares[i] = i * i;
        /* Reads what other threads wrote before the loop's barrier.  */
#pragma omp for schedule(guided)
        for (int i = 0; i < N; i++)
            mirrored[i] = squares[N - 1 - i];
#pragma omp critical
        entries++;
#pragma omp single
        singles++;
    }
    for (int i = 0; i < N; i++)
        CHECK_EQ(mirrored[i], (N - 1 - i) * (N - 1 - i));
    CHECK_EQ(entries, THREADS);
    CHECK_EQ(singles, 1);
}

int main(void)
{
    require_device();
    combined_loop();
    collapsed_loop();
    every_thread_of_every_team_runs_once();
    work_sharing();
    return pass();
}
