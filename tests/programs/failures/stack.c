/* Threads use FRAME bytes of stack each, in one frame or through recursion.

   They all fill their stacks before any checks its own, so an overlap gives a wrong answer.  */
#include "device.h"

enum { THREADS = 4, STRIDE = 64, SMALL_FRAME = 512 };

#ifndef RECURSIVE
#define DEPTH 1
#define WORDS (FRAME / 4)
#else
#define DEPTH (FRAME / SMALL_FRAME)
#define WORDS (SMALL_FRAME / 4)
#endif

__attribute__((noipa)) static int count_damage(int mark, int depth)
{
    volatile int frame[WORDS];
    int damage = 0;
    for (int i = 0; i < WORDS; i += STRIDE)
        frame[i] = mark + depth;
    if (DEPTH > 1 && depth > 1) {
        damage = count_damage(mark, depth - 1);
    } else {
#pragma omp barrier
    }
    for (int i = 0; i < WORDS; i += STRIDE)
        damage += frame[i] != mark + depth;
    return damage;
}

static void hungry(void)
{
    int damage[THREADS] = {-1, -1, -1, -1};
#pragma omp target parallel num_threads(THREADS) map(tofrom : damage)
    {
        assert_on_device();
        int thread = omp_get_thread_num();
        damage[thread] = count_damage(1000000 * (thread + 1), DEPTH);
    }
    for (int thread = 0; thread < THREADS; thread++)
        CHECK_EQ(damage[thread], 0);
}

int main(void)
{
    require_device();
    hungry();
    hungry();
    return pass();
}
