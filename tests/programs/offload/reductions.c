/* Reductions across teams and threads, with values that every order sums exactly.  */
#include "device.h"

enum { N = 1000, BINS = 7 };

int main(void)
{
    require_device();

    long sum = 0;
    double halves = 0;
    int least = N, greatest = -N;
    unsigned bits = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(4) \
    reduction(+ : sum, halves) reduction(min : least) reduction(max : greatest) reduction(| : bits)
    for (int i = 1; i <= N; i++) {
        assert_on_device();
        int scattered = i * 37 % N - 500;
        sum += (long)i * i * i;
        halves += 0.5 * i;
        least = scattered < least ? scattered : least;
        greatest = scattered > greatest ? scattered : greatest;
        bits |= 1u << i % 20;
    }
    CHECK_EQ(sum, 500500L * 500500);
    CHECK(halves == 250250);
    CHECK_EQ(least, -500);
    CHECK_EQ(greatest, 499);
    CHECK_EQ(bits, 0xfffff);

    float product = 1;
    int histogram[BINS] = {0};
#pragma omp target parallel for num_threads(4) reduction(* : product) reduction(+ : histogram)
    for (int i = 0; i < 10 * BINS; i++) {
        assert_on_device();
        product *= i % 2 ? 4.0f : 0.5f;
        histogram[i % BINS] += i % BINS;
    }
    CHECK(product == 0x1p35f);
    for (int bin = 0; bin < BINS; bin++)
        CHECK_EQ(histogram[bin], 10 * bin);
    return pass();
}
