/* libgomp asks for one copy for each value of each queued launch, which the plugin merges.  */
#include "device.h"

int main(void)
{
    static double sum;
    require_device();
#pragma acc data copy(sum)
    {
        for (int step = 0; step < 100; step++) {
            double a[2] = {step}, b[2] = {1}, c[2] = {2}, d[2] = {3};
#pragma acc serial present(sum) firstprivate(a, b, c, d) async(1)
            sum += a[0] + b[0] + c[0] + d[0];
        }
#pragma acc wait
    }
    CHECK(sum == 4950 + 600);
    return pass();
}
