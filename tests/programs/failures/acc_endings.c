/* A queued kernel calls exit or abort, as the second argument says.  */
#include "device.h"

static void doomed_on_a_queue(int aborts)
{
#pragma acc parallel num_gangs(1) num_workers(1) async(1)
    {
        printf("device output\n");
        /* GCC miscompiles a region that it knows to have no end.  */
        if (acc_on_device(acc_device_radeon))
            aborts ? abort() : exit(7);
    }
#pragma acc parallel num_gangs(1) num_workers(1) wait(1) async(2)
    printf("too late\n");
    acc_wait_all();
}

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 3);
    printf("host output\n");
    require_device();
    doomed_on_a_queue(strcmp(argv[2], "abort") == 0);
    FAIL("the program went on");
}
