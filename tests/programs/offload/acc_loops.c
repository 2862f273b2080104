/* OpenACC's three levels of parallelism, reductions, data regions and one async queue.  */
#include "device.h"

enum { ROWS = 9, COLUMNS = 150 };

#pragma acc routine seq
static int cell(int row, int column)
{
    return 1000 * row + column;
}

int main(void)
{
    require_device();

    static int grid[ROWS][COLUMNS];
    int row_sums[ROWS];
    long total = 0;
#pragma acc data copyout(grid, row_sums)
    {
#pragma acc parallel loop gang num_gangs(3) num_workers(4)
        for (int row = 0; row < ROWS; row++) {
#pragma acc loop worker vector
            for (int column = 0; column < COLUMNS; column++)
                grid[row][column] = cell(row, column);
        }
        CHECK_EQ(grid[1][1], 0);

#pragma acc parallel loop gang reduction(+ : total)
        for (int row = 0; row < ROWS; row++) {
            int sum = 0;
#pragma acc loop worker reduction(+ : sum)
            for (int column = 0; column < COLUMNS; column++)
                sum += grid[row][column];
            row_sums[row] = sum;
            total += sum;
        }
    }
    long expected = 0;
    for (int row = 0; row < ROWS; row++) {
        CHECK_EQ(row_sums[row], 1000 * row * COLUMNS + COLUMNS * (COLUMNS - 1) / 2);
        expected += row_sums[row];
    }
    CHECK_EQ(total, expected);

#pragma acc enter data copyin(row_sums) async(1)
#pragma acc parallel loop num_gangs(2) present(row_sums) async(1)
    for (int row = 0; row < ROWS; row++)
        row_sums[row] = row;
    for (int step = 0; step < 2; step++) {
#pragma acc parallel loop num_gangs(2) present(row_sums) async(1)
        for (int row = 0; row < ROWS; row++)
            row_sums[row] = 10 * row_sums[row] + 2;
    }
#pragma acc exit data copyout(row_sums) async(1)
#pragma acc wait(1)
    for (int row = 0; row < ROWS; row++)
        CHECK_EQ(row_sums[row], 100 * row + 22);
    return pass();
}
