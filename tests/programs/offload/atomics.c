/* Atomic operations that all the threads of several teams contend for.  */
#include "device.h"

enum { N = 400 };

int main(void)
{
    require_device();

    int count = 0, next_ticket = 0, holders[N] = {0};
    long wide = 0;
    unsigned mask = 0;
    double real = 0;
#pragma omp target teams distribute parallel for num_teams(4) thread_limit(4) \
    map(tofrom : count, next_ticket, holders, wide, mask, real)
    for (int i = 0; i < N; i++) {
        assert_on_device();
        int ticket;
#pragma omp atomic
        count++;
#pragma omp atomic
        wide += 1L << 32 | i;
#pragma omp atomic
        mask |= 1u << i % 32;
#pragma omp atomic
        real += 0.25;
#pragma omp atomic capture
        ticket = next_ticket++;
        holders[ticket]++;
    }
    CHECK_EQ(count, N);
    CHECK_EQ(wide, ((long)N << 32) + N * (N - 1) / 2);
    CHECK_EQ(mask, 0xffffffff);
    CHECK(real == N / 4);
    for (int ticket = 0; ticket < N; ticket++)
        CHECK_EQ(holders[ticket], 1);
    return pass();
}
