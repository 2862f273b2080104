/* Threads reach a large frame by the route that the first argument names.

   They all fill their frames before any checks its own, so an overlap gives a wrong answer.  */
#include "device.h"

enum { WORDS = 15000, THREADS = 4, STRIDE = 32, TASKS = 8 };

#define FILL_AND_COUNT(words, mark, meanwhile) \
    volatile int frame[words];                 \
    int damage = 0;                            \
    for (int i = 0; i < words; i += STRIDE)    \
        frame[i] = mark;                       \
    meanwhile;                                 \
    for (int i = 0; i < words; i += STRIDE)    \
        damage += frame[i] != mark;            \
    return damage

#pragma omp declare target
__attribute__((noipa)) int fixed(int mark)
{
    FILL_AND_COUNT(WORDS, mark, _Pragma("omp barrier"));
}

__attribute__((noipa)) int alone(int mark)
{
    FILL_AND_COUNT(WORDS, mark, );
}

__attribute__((noipa)) int variable(int mark, int words)
{
    FILL_AND_COUNT(words, mark, _Pragma("omp barrier"));
}

#ifndef NO_POINTERS
/* Names that look like a library's, or like an outlined region's.  */
__attribute__((noipa)) int my_omp_fn(int mark) { return fixed(mark) + 1; }
__attribute__((noipa)) int _step_r(int (*next)(int), int mark) { return next(mark) - 1; }
__attribute__((noipa)) int gomp_step(int mark) { return _step_r(my_omp_fn, mark) * 2; }

int (*table[])(int) = {alone, fixed};
#endif
#pragma omp end declare target

#if __GNUC__ >= 14 && !defined NO_POINTERS
int from_the_host(int mark) { return fixed(mark) * 2; }
#pragma omp declare target enter(from_the_host) indirect
#endif

#define IN_EACH_THREAD(statement)                                           \
    _Pragma("omp target parallel num_threads(THREADS) map(damage, more)") { \
        assert_on_device();                                                 \
        int thread = omp_get_thread_num(), mark = 1000 + thread;            \
        statement;                                                          \
    }

static void hungry(int argc, char **argv)
{
    int damage[THREADS] = {-1, -1, -1, -1}, more[TASKS] = {0}, one = argc > 1;
    if (CASE("direct"))
        IN_EACH_THREAD(damage[thread] = fixed(mark))
#ifndef NO_POINTERS
    if (CASE("table"))
        IN_EACH_THREAD(damage[thread] = table[one](mark))
    if (CASE("names"))
        IN_EACH_THREAD(damage[thread] = gomp_step(mark))
#endif
    if (CASE("variable"))
        IN_EACH_THREAD(damage[thread] = variable(mark, one * WORDS))
    /* A task runs on top of the frame that waits at the barrier.  */
    if (CASE("task"))
        IN_EACH_THREAD({
            for (int task = 0; task < TASKS && thread == 0; task++)
                _Pragma("omp task shared(more)") more[task] = alone(-1 - task);
            damage[thread] = fixed(mark);
        })
#if __GNUC__ >= 14 && !defined NO_POINTERS
    int (*volatile chosen)(int) = from_the_host, (*pointer)(int) = chosen;
    if (CASE("indirect"))
#pragma omp target parallel num_threads(THREADS) map(damage) firstprivate(pointer)
        damage[omp_get_thread_num()] = pointer(1000 + omp_get_thread_num());
#endif
    for (int thread = 0; thread < THREADS; thread++)
        CHECK_EQ(damage[thread], 0);
    for (int task = 0; task < TASKS; task++)
        CHECK_EQ(more[task], 0);
}

int main(int argc, char **argv)
{
    require_device();
    hungry(argc, argv);
    hungry(argc, argv);
    return pass();
}
