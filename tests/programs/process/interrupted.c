/* Exits with the status in the second argument, or is cancelled, at an awkward moment.  */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "device.h"

enum { SIZE = 32 * MIB, LONGER_THAN_THE_WATCHDOG = 3 };

static char *data;
static int status, rounds, is_leaving, is_slow, is_entered;

static void early_handler(void)
{
    if (is_leaving)
        puts("early handler");
}

static void *hold_critical(void *unused)
{
#pragma omp critical
    {
        __atomic_store_n(&is_entered, 1, __ATOMIC_SEQ_CST);
        sleep(LONGER_THAN_THE_WATCHDOG);
    }
    return unused;
}

/* Waits for a lock of libgomp's that is not a device's.  */
static void slow_handler(void)
{
    pthread_t thread;
    if (!is_leaving || !is_slow)
        return;
    CHECK_EQ(pthread_create(&thread, NULL, hold_critical, NULL), 0);
    while (!__atomic_load_n(&is_entered, __ATOMIC_SEQ_CST))
        usleep(1000);
#pragma omp critical
    puts("slow handler");
}

__attribute__((destructor)) static void destruct(void)
{
    if (is_leaving)
        puts("destructor");
}

static void leave(int unused)
{
    is_leaving = 1;
    exit(status);
}

static void *keep_copying(void *unused)
{
    for (;; __atomic_fetch_add(&rounds, 1, __ATOMIC_SEQ_CST)) {
#pragma omp target update from(data[:SIZE])
    }
    return unused;
}

static void unmap(void)
{
#pragma omp target exit data map(delete : data[:SIZE])
}

static void *keep_printing(void *unused)
{
    for (;; __atomic_fetch_add(&rounds, 1, __ATOMIC_SEQ_CST)) {
        /* The request is pending all through the region.  */
        if (rounds == 2)
            pthread_cancel(pthread_self());
#pragma omp target
        puts("tick");
        pthread_testcancel();
    }
    return unused;
}

static void *cancel_on_host(void *unused)
{
    void (*volatile cancellation_point)(void) = pthread_testcancel;
    pthread_cancel(pthread_self());
#pragma omp target if (0) firstprivate(cancellation_point)
    cancellation_point();
    return unused;
}

static void leave_in_child(void)
{
    pid_t child = fork();
    if (child == 0)
        leave(0);
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK(WIFEXITED(status));
    _exit(WEXITSTATUS(status));
}

int main(int argc, char **argv)
{
    pthread_t thread;
    status = argc > 2 ? atoi(argv[2]) : 0;
    is_slow = argc > 3;
    atexit(early_handler);
    CHECK(omp_get_num_devices() > 0);
    /* This one runs between the plugin's handler and libgomp's.  */
    atexit(slow_handler);
    require_device();

    if (CASE("cancel") || CASE("cancel-on-host")) {
        void *result;
        void *(*work)(void *) = CASE("cancel") ? keep_printing : cancel_on_host;
        CHECK_EQ(pthread_create(&thread, NULL, work, NULL), 0);
        pthread_join(thread, &result);
        CHECK(result == PTHREAD_CANCELED);
        require_device();
        return pass();
    }
    signal(SIGUSR1, leave);
    if (CASE("signal"))
        raise(SIGUSR1);
    if (CASE("fork"))
        leave_in_child();

    data = calloc(SIZE, 1);
#pragma omp target enter data map(alloc : data[:SIZE])
    if (CASE("alarm-in-copy")) {
        atexit(unmap);
        signal(SIGALRM, leave);
        alarm(1);
        keep_copying(NULL);
    }
    CHECK_EQ(pthread_create(&thread, NULL, keep_copying, NULL), 0);
    while (__atomic_load_n(&rounds, __ATOMIC_SEQ_CST) < 2)
        usleep(1000);
    if (CASE("fork-in-copy"))
        leave_in_child();
    pthread_kill(thread, SIGUSR1);
    pthread_join(thread, NULL);
    FAIL("the program went on");
}
