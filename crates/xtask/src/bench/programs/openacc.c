/* The cost of OpenACC's asynchronous launches.  */
#include "device.h"

enum { LAUNCHES = 1000, SMALL_ARRAY = 16 };

static int queues;
static double array[SMALL_ARRAY];

static void empty_launches(void)
{
    for (int i = 0; i < LAUNCHES; i++) {
#pragma acc parallel async(i % queues)
        ;
    }
#pragma acc wait
}

static void launches_with_array(void)
{
    for (int i = 0; i < LAUNCHES; i++) {
#pragma acc parallel present(array) async(0)
        array[0] = 1;
    }
#pragma acc wait
}

static void empty_case(long queue_count)
{
    queues = queue_count > 0 ? queue_count : 1;
    measure(empty_launches, LAUNCHES);
}

static void present_case(long unused)
{
#pragma acc data copyin(array)
    measure(launches_with_array, LAUNCHES);
}

int main(int argc, char **argv)
{
    static const struct benchmark_case cases[] = {
        {"empty", empty_case},
        {"present", present_case},
    };
    require_device();
    run_case(cases, COUNT(cases), argc, argv);
}
