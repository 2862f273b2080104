/* Hardware queues are made on demand, up to the limit that the argument gives.  */
#include "device.h"
#include "emulator.h"

enum { THREADS = 8, ROUNDS = 10 };

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 2);
    require_device();
    /* One for kernels, and those that ROCr keeps for its copies.  */
    long serial = counter("queues_created");
    CHECK_LE(serial, 3);
    for (int round = 0; round < ROUNDS; round++)
        require_device();
    CHECK_EQ(counter("queues_created"), serial);

#pragma omp parallel for num_threads(THREADS)
    for (int round = 0; round < THREADS * ROUNDS; round++) {
        int sum = 0;
#pragma omp target map(tofrom : sum)
        for (volatile int i = 0; i < 1000; i++)
            sum += round;
        CHECK_EQ(sum, 1000 * round);
    }
    CHECK_LE(counter("queues_created") - serial, atoi(argv[1]) - 1);
    return pass();
}
