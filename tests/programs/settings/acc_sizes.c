/* Prints the size of an OpenACC launch that asks for the gangs and workers given, if any.  */
#include "device.h"

enum { GANG, WORKER, N = 500 };

#define RECORD_SIZE(size)                              \
    (size[GANG] = __builtin_goacc_parlevel_size(GANG), \
     size[WORKER] = __builtin_goacc_parlevel_size(WORKER))

int main(int argc, char **argv)
{
    require_device();
    int size[2] = {0}, visits[N] = {0};
    if (argc == 3) {
        int gangs = atoi(argv[1]), workers = atoi(argv[2]);
#pragma acc parallel loop gang worker num_gangs(gangs) num_workers(workers) copy(size, visits)
        for (int i = 0; i < N; i++)
            visits[i]++, RECORD_SIZE(size);
    } else if (argc == 2) {
        int workers = atoi(argv[1]);
#pragma acc parallel loop gang worker num_workers(workers) copy(size, visits)
        for (int i = 0; i < N; i++)
            visits[i]++, RECORD_SIZE(size);
    } else {
#pragma acc parallel loop gang worker copy(size, visits)
        for (int i = 0; i < N; i++)
            visits[i]++, RECORD_SIZE(size);
    }
    for (int i = 0; i < N; i++)
        CHECK_EQ(visits[i], 1);
    printf("%dx%d\n", size[GANG], size[WORKER]);
    return pass();
}
