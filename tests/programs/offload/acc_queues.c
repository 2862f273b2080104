/* Several OpenACC queues: order within each, waits between them, and tests.  */
#include "device.h"

enum { N = 200, ROUNDS = 5 };

int main(void)
{
    require_device();

    static int a[N], b[N], c[N];
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < N; i++)
            a[i] = b[i] = i + round;
#pragma acc enter data copyin(a) async(1)
#pragma acc enter data copyin(b) async(2)
#pragma acc enter data create(c) async(3)

#pragma acc parallel loop num_gangs(2) num_workers(2) present(a) async(1)
        for (int i = 0; i < N; i++)
            a[i] *= 2;
#pragma acc parallel loop num_gangs(2) num_workers(2) present(b) async(2)
        for (int i = 0; i < N; i++)
            b[i] *= 3;
#pragma acc parallel loop num_gangs(2) num_workers(2) present(a, b, c) wait(1, 2) async(3)
        for (int i = 0; i < N; i++)
            c[i] = a[i] + b[i];

        /* A queue may be told to wait for itself.  */
        acc_wait_all_async(3);
        acc_wait_async(3, 4);
#pragma acc exit data copyout(c) delete(a, b) async(4)

        if (round % 2)
            acc_wait(4);
        else
            while (!acc_async_test(4))
                usleep(100);
        for (int i = 0; i < N; i++)
            CHECK_EQ(c[i], 5 * (i + round));
        acc_wait_all();
        CHECK(acc_async_test_all());
    }
    return pass();
}
