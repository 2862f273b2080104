/* The device constructs an object, but the only region stays on the host.  */
#include "device.h"

#pragma omp begin declare target
volatile int seed = 7;
struct Counter {
    Counter() : value(seed) {}
    int value;
};
Counter counter;
#pragma omp end declare target

int main(int argc, char **)
{
    int value = 0;
#pragma omp target enter data map(to : value)
#pragma omp target if (argc > 1) map(always, from : value)
    value = counter.value;
    CHECK_EQ(value, 7);
    return pass();
}
