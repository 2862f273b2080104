/* A thread has chosen the device for a region when another's exit finalises that device.  libgomp
   then maps nothing, and launches all the same.  */
#include <pthread.h>
#include <semaphore.h>

#include "device.h"

extern void *__libc_malloc(size_t size);

static __thread volatile int stops_in_malloc;
static sem_t has_chosen, is_finalised;
static pthread_t late;

/* libgomp first allocates between its choice and its mapping.  */
void *malloc(size_t size)
{
    if (stops_in_malloc) {
        stops_in_malloc = 0;
        sem_post(&has_chosen);
        sem_wait(&is_finalised);
    }
    return __libc_malloc(size);
}

static void *launch(void *unused)
{
    int data[2000] = {1};
    for (int round = 0; round < 2; round++) {
        stops_in_malloc = round;
#pragma omp target map(tofrom : data)
        data[1] = data[0];
    }
    return unused;
}

/* As a thread pool's destructor does.  */
static void join(void)
{
    sem_post(&is_finalised);
    pthread_join(late, NULL);
    pass();
}

int main(void)
{
    sem_init(&has_chosen, 0, 0);
    sem_init(&is_finalised, 0, 0);
    atexit(join);
    require_device();
    CHECK_EQ(pthread_create(&late, NULL, launch, NULL), 0);
    sem_wait(&has_chosen);
    return 0;
}
