/* Loops that fill the 64 lanes: masks, gathers, narrow and wide elements, lane reductions.  */
#include "device.h"

/* No multiple of 64, so the last vector is partial.  */
enum { N = 777 };

static float x[N], scaled[N];
static int order[N], gathered[N], clipped[N];
static unsigned char bytes[N];
static long wide[N];

int main(void)
{
    require_device();
    for (int i = 0; i < N; i++) {
        x[i] = i - 300;
        order[i] = i * 5 % N;
        bytes[i] = i;
        clipped[i] = -1;
    }

#pragma omp target teams distribute parallel for simd num_teams(2) thread_limit(2) \
    map(to : x, order) map(from : scaled, gathered, wide) map(tofrom : bytes, clipped)
    for (int i = 0; i < N; i++) {
        scaled[i] = 0.25f * x[i] + 1;
        gathered[i] = order[order[i]];
        bytes[i] = bytes[i] * 3 + 1;
        wide[i] = ((long)order[i] << 33) - i;
        if (x[i] > 0)
            clipped[i] = (int)x[i];
    }
    for (int i = 0; i < N; i++) {
        CHECK(scaled[i] == 0.25f * (i - 300) + 1);
        CHECK_EQ(gathered[i], i * 25 % N);
        CHECK_EQ(bytes[i], (i * 3 + 1) % 256);
        CHECK_EQ(wide[i], ((long)order[i] << 33) - i);
        CHECK_EQ(clipped[i], i > 300 ? i - 300 : -1);
    }

    int sum = 0, greatest = 0;
    double total = 0;
#pragma omp target map(to : x, order) map(tofrom : sum, greatest, total)
    {
        assert_on_device();
#pragma omp simd reduction(+ : sum) reduction(max : greatest)
        for (int i = 0; i < N; i++) {
            sum += order[i];
            greatest = order[i] > greatest ? order[i] : greatest;
        }
#pragma omp simd reduction(+ : total)
        for (int i = 0; i < N; i++)
            total += x[i];
    }
    CHECK_EQ(sum, N * (N - 1) / 2);
    CHECK_EQ(greatest, N - 1);
    CHECK(total == N * (N - 1) / 2 - 300 * N);
    return pass();
}
