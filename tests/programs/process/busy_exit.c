/* One thread exits while others are launching kernels.  */
#include <pthread.h>

#include "device.h"

static int launches;

/* Once libgomp has finalised the device, it runs these regions on the host.  */
static void *keep_launching(void *unused)
{
    for (;;) {
        int data[2000] = {1};
#pragma omp target map(tofrom : data)
        data[1] = data[0];
        __atomic_fetch_add(&launches, 1, __ATOMIC_SEQ_CST);
    }
    return unused;
}

int main(void)
{
    require_device();
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        CHECK_EQ(pthread_create(&thread, NULL, keep_launching, NULL), 0);
    }
    while (__atomic_load_n(&launches, __ATOMIC_SEQ_CST) < 20)
        usleep(100);
    return pass();
}
