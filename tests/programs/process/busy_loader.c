/* Uses the device while dlopen runs a constructor.  The second argument is constructor.c's library,
   and a third is a build of libraries/library.c.  */
#include <pthread.h>
#include <semaphore.h>

#include "../libraries/loading.h"
#include "device.h"

static const char *path;
static sem_t entered, finished;

static void *under_dlopen(void *callback)
{
    char text[32];
    sprintf(text, "%p", callback);
    setenv("CALLBACK", text, 1);
    CHECK(dlopen(path, RTLD_NOW) != NULL);
    return NULL;
}

static void fault(void)
{
    long nowhere = 0x7654321000;
#pragma omp target firstprivate(nowhere)
    *(volatile int *)nowhere = 1;
}

static void exit_from_worker(void)
{
    volatile int status = 7;
    require_device();
#pragma omp parallel num_threads(1)
#pragma omp target teams num_teams(1) thread_limit(1) nowait firstprivate(status)
    if (status != 0)
        exit(status);
}

static void print(void)
{
#pragma omp target
    {
        assert_on_device();
        puts("device");
    }
}

static void hold_loader(void)
{
    sem_post(&entered);
    sem_wait(&finished);
}

static void goodbye(void)
{
    puts("handler");
}

int main(int argc, char **argv)
{
    path = argv[2];
    atexit(goodbye);
    puts("host");
    if (argc > 3) {
        struct library library = {.path = argv[3], .name = "first_next", .first = 1000};
        open_library(&library);
        call_library(&library);
    }
    if (CASE("elsewhere")) {
        /* Only loading the plugin needs the loader.  */
        CHECK(omp_get_num_devices() > 0);
        pthread_t thread;
        sem_init(&entered, 0, 0);
        sem_init(&finished, 0, 0);
        CHECK_EQ(pthread_create(&thread, NULL, under_dlopen, hold_loader), 0);
        sem_wait(&entered);
        print();
        sem_post(&finished);
        pthread_join(thread, NULL);
    } else {
        under_dlopen(CASE("fault") ? fault : CASE("exit") ? exit_from_worker : print);
    }
    return pass();
}
