/* Each of two devices has its own number, variables and mappings.  */
#include "device.h"

enum { N = 100 };

#pragma omp declare target
int tally = 10;
#pragma omp end declare target

int main(void)
{
    require_device();
    CHECK_EQ(omp_get_num_devices(), 2);

    int data[N];
    for (int device = 0; device < 2; device++) {
        for (int i = 0; i < N; i++)
            data[i] = i + 1000 * device;
#pragma omp target enter data device(device) map(to : data)
    }

    for (int device = 0; device < 2; device++) {
        int number = -1;
#pragma omp target device(device) map(from : number)
        {
            assert_on_device();
            number = omp_get_device_num();
            tally += device + 1;
        }
        CHECK_EQ(number, device);
#pragma omp target teams distribute parallel for device(device) num_teams(2) thread_limit(2)
        for (int i = 0; i < N; i++)
            data[i] += tally;
    }

    for (int device = 0; device < 2; device++) {
#pragma omp target exit data device(device) map(from : data)
        for (int i = 0; i < N; i++)
            CHECK_EQ(data[i], i + 1000 * device + 11 + device);
    }
    return pass();
}
