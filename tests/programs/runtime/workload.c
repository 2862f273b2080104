/* A little of everything, with results that are right on the device and on the host alike.  */
#include "device.h"

enum { N = 100000 };

static int large[N];

#ifdef _OPENACC
static int work(void)
{
    int small = 2, on_host = 1, late = 0;
#pragma acc parallel num_gangs(1) copy(small, large, on_host)
    {
        on_host = acc_on_device(acc_device_host);
        large[0] = large[N - 1] * small * 3;
    }
#pragma acc parallel num_gangs(1) copy(late) async(1)
    late += 3;
    acc_wait(1);
    CHECK_EQ(late, 3);
    return on_host;
}
#else
#pragma omp declare target
int factor = 3;
#pragma omp end declare target

static int work(void)
{
    int small = 2, on_host = 1, late = 0;
#pragma omp target map(tofrom : small, large, on_host)
    {
        on_host = omp_is_initial_device();
        large[0] = large[N - 1] * small * factor;
    }
#pragma omp parallel num_threads(1)
    {
#pragma omp target nowait map(tofrom : late)
        late += factor;
    }
    CHECK_EQ(late, 3);
    return on_host;
}
#endif

int main(void)
{
    large[N - 1] = 7;
    int on_host = work();
    CHECK_EQ(large[0], 42);
    puts(on_host ? "on the host" : "on the device");
    return pass();
}
