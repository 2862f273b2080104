/* Valid code that looks like a mistake from the machine's side.  */
#include <omp.h>

#include "cases.h"

struct Padded { char tag; double value; short count; char name[40]; };
struct Bits { unsigned low : 3, high : 5; };
struct Members { int a, b; double rest[100]; };

DEFINE(padding)
{
    static Padded made[64], copied[64];
    static Bits bits[64];
#pragma omp target teams distribute parallel for map(alloc : made) map(from : copied, bits)
    for (int i = 0; i < 64; i++) {
        made[i].tag = 1, made[i].value = i, made[i].count = 2;
        asm volatile("" ::: "memory");
        copied[i] = made[i];
        bits[i].low = i & 7;
    }
    CHECK(copied[63].value == 63 && bits[63].low == 7);
}

DEFINE(members)
{
    Members m;
#pragma omp target map(from : m.a, m.b)
    m.a = 3, m.b = 4;
    CHECK_EQ(m.a + m.b, 7);
}

DEFINE(synchronisation)
{
    int critical = 0, locked = 0, ordered = 0, tasks = 0, message = 0, flag = 0, received = 0;
    /* libgcc loses the atomic update of a byte if another in its word changes meanwhile.  */
    char small[16] = {};
#pragma omp target teams distribute parallel for map(critical, small)
    for (int i = 0; i < 200; i++) {
#pragma omp atomic
        small[i % 4 * 4]++;
#pragma omp critical
        critical++;
    }
#pragma omp target map(locked, ordered, tasks, message, flag, received)
    {
        omp_lock_t lock;
        omp_init_lock(&lock);
#pragma omp parallel num_threads(4)
        {
#pragma omp for schedule(dynamic) ordered
            for (int i = 0; i < 40; i++) {
                omp_set_lock(&lock);
                locked++;
                omp_unset_lock(&lock);
#pragma omp ordered
                ordered++;
            }
#pragma omp single
            for (int i = 0; i < 20; i++) {
#pragma omp task depend(inout : tasks)
                tasks++;
            }
            if (omp_get_thread_num() == 1) {
                message = 42;
                __atomic_store_n(&flag, 1, __ATOMIC_RELEASE);
            } else if (omp_get_thread_num() == 2) {
                while (!__atomic_load_n(&flag, __ATOMIC_ACQUIRE))
                    ;
                received = message;
            }
        }
    }
    CHECK(critical == 200 && small[12] == 50 && locked == 40 && ordered == 40);
    CHECK(tasks == 20 && received == 42);
}

DEFINE(libraries)
{
    char text[] = "hello";
#pragma omp target teams distribute parallel for map(to : text) map(y[0 : 64])
    for (int i = 0; i < 64; i++) {
        char *block = (char *)malloc(6);
        strcpy(block, text);
        block = (char *)realloc(block, 100 + i);
        y[i] = strlen(block);
        if (i % 16 == 0)
            printf("%s %g\n", block, y[i]);
        free(block);
    }
    CHECK(y[63] == 5);
}

/* The two regions share one mapping, which the last to end copies back.  */
DEFINE(disjoint_regions)
{
    for (int half = 0; half < 2; half++) {
#pragma omp target map(y[0 : n]) nowait
        for (int i = 0; i < n / 2; i++)
            y[half * (n / 2) + i] = 1;
    }
#pragma omp taskwait
    CHECK(y[0] == 1 && y[n - 1] == 1);
}

/* Vectorised, each thread loads the other's elements too.  */
DEFINE(interleaved)
{
    static short counts[600];
#pragma omp target parallel num_threads(2) map(counts)
    {
        short *own = counts + omp_get_thread_num() % 2;
#pragma omp simd
        for (int i = 0; i < 290; i++)
            own[2 * i] = 3 * own[2 * i] + 1;
    }
    CHECK(counts[0] == 1 && counts[579] == 1);
}

/* The second region starts only after the host has changed its own copy.  */
DEFINE(deferred_region)
{
#pragma omp target data map(to : x[0 : n]) map(y[0 : 1])
    {
        for (int i = 0; i < 2; i++) {
#pragma omp target map(alloc : x[0 : n], y[0 : 1]) depend(inout : y[0]) nowait
            y[0] += x[5];
        }
        x[5] = -1;
#pragma omp taskwait
    }
    CHECK(y[0] == 10);
}

/* More blocks than are held back, so that addresses come round again.  */
DEFINE(many_regions)
{
    for (int i = 1; i < 400; i++) {
#pragma omp target map(to : x[0 : i]) map(from : y[0 : 1])
        y[0] = x[i - 1];
        CHECK(y[0] == i - 1);
    }
}

DEFINE(doacross)
{
#pragma omp target parallel for ordered(1) schedule(dynamic) map(x[0 : 64])
    for (int i = 1; i < n / 32; i++) {
#pragma omp ordered depend(sink : i - 1)
        x[i] = x[i - 1] + 2;
#pragma omp ordered depend(source)
    }
    CHECK(x[63] == 126);
}

/* Optimised, every thread loads the sum before the loop.  */
DEFINE(one_updater)
{
    int sum = 0;
#pragma omp target parallel for map(sum) map(to : x[0 : n])
    for (int i = 0; i < n; i++)
        if (i == 777)
            sum += x[i];
    CHECK_EQ(sum, 777);
}

/* Each way in which a task comes to follow something.  GCC's barrier can hang with tasks that wait
   for others, or with several batches of them, so each batch has a region of its own.  */
DEFINE(tasks)
{
    double own[16] = {};
#pragma omp target parallel map(own, y[0 : 64])
#pragma omp single
    for (int i = 0; i < 64; i++) {
        y[i] = 1;
#pragma omp task
        own[omp_get_thread_num()] += y[i];
    }
#pragma omp target parallel map(x[0 : 32], y[0 : 1])
#pragma omp single
    {
        for (int i = 1; i < 32; i++) {
#pragma omp task depend(in : x[i - 1]) depend(out : x[i])
            x[i] = x[i - 1] + 2;
        }
#pragma omp task depend(in : x[31]) depend(mutexinoutset : y[0])
        y[0] += x[31];
#pragma omp task depend(mutexinoutset : y[0])
        y[0] += 1;
    }
#pragma omp target parallel map(y[0 : 64])
#pragma omp single
    {
#pragma omp task if (n < 0)
        y[0] += 1;
#pragma omp taskloop grainsize(4)
        for (int i = 1; i < 64; i++)
            y[i] = y[0];
        y[0] = y[63] + 1;
    }
    CHECK(y[0] == 66);
}

struct Tally { double *sum; };

static void start(Tally *tally) { tally->sum = (double *)calloc(1, sizeof(double)); }
static void merge(Tally *all, Tally *part) { *all->sum += *part->sum, free(part->sum); }

#pragma omp declare reduction(join : Tally : merge(&omp_out, &omp_in)) initializer(start(&omp_priv))

/* The tasks that one thread runs share its private copy.  */
DEFINE(task_reduction)
{
#pragma omp target map(from : y[0 : 1])
    {
        Tally tally;
        start(&tally);
#pragma omp parallel num_threads(4)
#pragma omp single
#pragma omp taskgroup task_reduction(join : tally)
        for (int i = 0; i < 20; i++) {
#pragma omp task in_reduction(join : tally)
            *tally.sum += i;
        }
        y[0] = *tally.sum;
        free(tally.sum);
    }
    CHECK(y[0] == 190);
}

#if __GNUC__ >= 13
DEFINE(linked_tasks)
{
#pragma omp target parallel num_threads(4) map(x[0 : 2], y[0 : 1])
#pragma omp single
    {
#pragma omp task depend(out : x[0])
        for (volatile int i = 0; i < 3000; i = i + 1)
            x[0] = 7;
#pragma omp taskwait depend(in : x[0]) depend(out : x[1]) nowait
#pragma omp task depend(in : x[1])
        y[0] = x[0];
    }
    CHECK(y[0] == 7);
}
#endif

/* With one thread, no two tasks can run at once.  */
DEFINE(serial_tasks)
{
#pragma omp target parallel num_threads(1) map(y[0 : 1])
    for (int i = 0; i < 4; i++) {
#pragma omp task
        y[0] += 1;
    }
    CHECK(y[0] == 4);
}

/* Vectorised, lanes write what their neighbours have read.  */
DEFINE(shifts)
{
#pragma omp target map(x[0 : n], y[0 : n])
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < n - 1; i++)
            x[i] = x[i + 1] + 1;
        for (int i = n - 1; i > 0; i--)
            y[i] = y[i - 1] + 1;
    }
    CHECK(x[0] == 4 && y[n - 1] == n - 1);
}

/* Scattered results get their values, and are read, by another way than those of an array.  */
DEFINE(scattered)
{
    static int order[2048];
    for (int i = 0; i < n; i++)
        order[i] = i * 1027 % n;
#pragma omp target parallel map(to : order) map(alloc : x[0 : n]) map(from : y[0 : n])
    {
#pragma omp for simd
        for (int i = 0; i < n; i++)
            x[order[i]] = i;
#pragma omp for simd
        for (int i = 0; i < n; i++)
            y[i] = x[order[i]] + x[i];
    }
    CHECK(y[0] == 0);
}

/* The second loop's lanes collide, but do not update what the first has read.  */
DEFINE(gather_then_clear)
{
    static int order[2048];
    for (int i = 0; i < n; i++)
        order[i] = i / 2;
#pragma omp target map(to : order) map(x[0 : n], y[0 : n])
    {
#pragma omp simd
        for (int i = 0; i < n; i++)
            y[i] = x[order[i]];
#pragma omp simd
        for (int i = 0; i < n; i++)
            x[order[i]] = 0;
    }
    CHECK(y[n - 1] == n / 2 - 1 && x[1] == 0);
}

/* Optimised, every thread loads the variable that only one goes on to copy.  */
DEFINE(one_replacer)
{
#pragma omp target map(to : x[0 : n]) map(from : y[0 : 2])
    {
        double best = 1, previous = 0;
#pragma omp parallel for
        for (int i = 0; i < n; i++)
            if (x[i] == 500)
                previous = best, best = x[i];
        y[0] = previous, y[1] = best;
    }
    CHECK(y[0] == 1 && y[1] == 500);
}

DEFINE(wide_padding)
{
    static struct { int count; double values[40]; } one;
    static struct alignas(32) { double x, y, z; } points[64];
#pragma omp target map(from : one, points)
    for (int i = 0; i < 64; i++) {
        one.count = one.values[i % 40] = 1;
        points[i].x = points[i].y = points[i].z = i;
    }
    CHECK(one.count == 1 && points[63].z == 63);
}

int main(int argc, char **argv)
{
    RUN(padding) RUN(members) RUN(synchronisation) RUN(libraries) RUN(disjoint_regions)
    RUN(interleaved) RUN(deferred_region) RUN(many_regions) RUN(doacross) RUN(one_updater)
    RUN(tasks) RUN(serial_tasks) RUN(shifts) RUN(scattered) RUN(gather_then_clear)
    RUN(one_replacer) RUN(wide_padding) RUN(task_reduction)
#if __GNUC__ >= 13
    RUN(linked_tasks)
#endif
    return pass();
}
