/* An update waits for an event that comes after it, in a team with so many tasks that libgomp runs
   each new one at once.  */
#include "device.h"

static int message, seen;

int main(void)
{
    require_device();
#pragma omp target enter data map(to : message)
#pragma omp parallel num_threads(1)
    {
        omp_event_handle_t arrived;
#pragma omp task detach(arrived) depend(out : message)
        CHECK(omp_in_parallel() == 0);
        for (int i = 0; i < 70; i++) {
#pragma omp task
            CHECK(omp_in_parallel() == 0);
        }
#pragma omp target update to(message) nowait depend(in : message)
        message = 42;
        omp_fulfill_event(arrived);
    }
#pragma omp target map(to : message) map(from : seen)
    seen = message;
    CHECK_EQ(seen, 42);
    return pass();
}
