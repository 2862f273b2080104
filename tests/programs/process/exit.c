/* The host exits with work queued, from the thread that the argument names.  */
#include <pthread.h>

#include "device.h"

enum { LAUNCHES = 20, STATUS = 3 };

static void queue_work(void)
{
    for (int launch = 0; launch < LAUNCHES; launch++) {
#pragma acc parallel num_gangs(1) num_workers(1) async(1)
        printf("%d\n", launch);
    }
}

static void *leave(void *unused)
{
    exit(STATUS);
}

int main(int argc, char **argv)
{
    require_device();
    queue_work();
    if (CASE("thread")) {
        pthread_t thread;
        CHECK_EQ(pthread_create(&thread, NULL, leave, NULL), 0);
        pthread_join(thread, NULL);
    }
    return STATUS;
}
