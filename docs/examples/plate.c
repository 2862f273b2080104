/* Warms a plate, slowly. docs/tuning.md makes plate-tuned.c of it. */

#include <stdio.h>

enum { SIDE = 256, STEPS = 10 };

static float heat[SIDE][SIDE], source[SIDE][SIDE];

int main(void)
{
    source[SIDE / 2][SIDE / 2] = 100;

    for (int step = 0; step < STEPS; step++) {
#pragma omp target teams distribute parallel for
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                heat[y][x] += (source[y][x] - heat[y][x]) / 8;
    }

    printf("the middle has warmed to %.2f\n", heat[SIDE / 2][SIDE / 2]);
}
