/* Host threads launch, copy and allocate on all devices at once, from one shared host array.

   The argument is a time in seconds to go on for after the first rounds.  */
#include <pthread.h>
#include <time.h>

#include "device.h"

enum { THREADS = 6, FIRST_ROUNDS = 40, WORDS = 256 * KIB, SUMMED = 50 };

/* From soak_queues.c.  */
unsigned queued_sum(int device, int queue, unsigned *data, size_t size, int count);

static unsigned shared[WORDS];
static time_t deadline;

struct job {
    int thread, device;
    unsigned *slice;
    size_t length;
};

static unsigned expected_sum(const struct job *job)
{
    unsigned sum = 0;
    for (int i = 0; i < SUMMED; i++)
        sum += job->slice[i];
    return sum;
}

static void copy(const struct job *job)
{
    size_t size = job->length * sizeof *shared;
    void *block = omp_target_alloc(size, job->device), *back = malloc(size);
    CHECK(block != NULL && back != NULL);
    to_device(job->device, block, job->slice, size);
    from_device(job->device, back, block, size);
    CHECK_EQ(memcmp(back, job->slice, size), 0);
    omp_target_free(block, job->device);
    free(back);
}

static void region(const struct job *job)
{
    unsigned data[SUMMED], sum = 0;
    memcpy(data, job->slice, sizeof data);
#pragma omp target teams distribute parallel for device(job->device) num_teams(2) thread_limit(2) \
    map(to : data) reduction(+ : sum)
    for (int i = 0; i < SUMMED; i++) {
        assert_on_device();
        sum += data[i];
    }
    CHECK_EQ(sum, expected_sum(job));
}

static void nowait_regions(const struct job *job)
{
    unsigned results[3], base = job->slice[0];
#pragma omp parallel num_threads(1)
    for (int i = 0; i < LENGTH(results); i++) {
#pragma omp target nowait device(job->device) map(from : results[i : 1])
        results[i] = omp_is_initial_device() ? 0 : base + i;
    }
    for (int i = 0; i < LENGTH(results); i++)
        CHECK_EQ(results[i], base + i);
}

static void queued(const struct job *job)
{
    size_t size = job->length * sizeof *shared;
    CHECK_EQ(queued_sum(job->device, job->thread, job->slice, size, SUMMED), expected_sum(job));
}

static void *work(void *number)
{
    void (*const actions[])(const struct job *) = {copy, region, nowait_regions, queued};
    unsigned seed = (long)number;
    for (long round = 0; round < FIRST_ROUNDS || time(NULL) < deadline; round++) {
        struct job job = {
            .thread = (long)number,
            .device = rand_r(&seed) % omp_get_num_devices(),
            .slice = shared + rand_r(&seed) % 2000,
            .length = SUMMED + (WORDS / 2 >> rand_r(&seed) % 16),
        };
        actions[rand_r(&seed) % LENGTH(actions)](&job);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 2);
    require_device();
    deadline = time(NULL) + atol(argv[1]);
    for (unsigned i = 0; i < WORDS; i++)
        shared[i] = i * 2654435761u;

    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, work, (void *)i), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return pass();
}
