/* While a long kernel runs, its output arrives and the thread that waits for it sleeps.  */
#include <pthread.h>

#include "device.h"
#include "flag.h"

enum { SAMPLES = 100, ASLEEP_ENOUGH = 75, ATTEMPTS = 20 };

static int *release, output[2];

static int main_thread_is_asleep(void)
{
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", getpid());
    FILE *file = fopen(path, "r");
    CHECK(file != NULL && fscanf(file, "%*d (%*[^)]) %c", &state) == 1);
    fclose(file);
    return state == 'S';
}

/* A busy machine keeps a thread that has woken runnable for longer, hence several attempts.  */
static int main_thread_mostly_sleeps(void)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        int asleep = 0;
        for (int sample = 0; sample < SAMPLES; sample++) {
            asleep += main_thread_is_asleep();
            usleep(700);
        }
        if (asleep >= ASLEEP_ENOUGH)
            return 1;
    }
    return 0;
}

static void expect_line_then_release(const char *expected, int stage)
{
    char line[32] = "";
    for (size_t length = 0; length < strlen(expected); length++)
        CHECK_EQ(read(output[0], line + length, 1), 1);
    CHECK_EQ(strcmp(line, expected), 0);
    if (stage == 1)
        CHECK(main_thread_mostly_sleeps());
    to_device(0, release, &stage, sizeof stage);
}

static void *watch(void *unused)
{
    expect_line_then_release("at once\n", 1);
    expect_line_then_release("after a while\n", 2);
    return unused;
}

int main(void)
{
    require_device();
    int *flag = release = omp_target_alloc(sizeof *release, 0), released = 0;
    to_device(0, flag, &released, sizeof released);

    int real_stdout = dup(STDOUT_FILENO);
    CHECK(pipe(output) == 0 && dup2(output[1], STDOUT_FILENO) >= 0);
    pthread_t watcher;
    CHECK_EQ(pthread_create(&watcher, NULL, watch, NULL), 0);

#pragma omp target is_device_ptr(flag) map(from : released)
    {
        printf("at once\n");
        released = await_host(flag, 1);
        printf("after a while\n");
        released += await_host(flag, 2);
    }
    CHECK_EQ(released, 2);
    pthread_join(watcher, NULL);
    dup2(real_stdout, STDOUT_FILENO);
    return pass();
}
