/* What the benchmark's programs share.  Each run measures the one case that its first argument
   names, and prints its figures as lines of "NAME VALUE".  A third argument, "count", asks for
   the emulator's counts in place of a time.  */
#ifndef HARNESS_H
#define HARNESS_H

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <linux/ioctl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { KIB = 1 << 10, MIB = 1 << 20 };

#define COUNT(array) (sizeof(array) / sizeof *(array))

__attribute__((format(printf, 1, 2), noreturn)) static inline void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(1);
}

static inline void report(const char *name, double value)
{
    printf("%s %.9g\n", name, value);
}

static inline double clock_seconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static inline double now(void)
{
    return clock_seconds(CLOCK_MONOTONIC);
}

/* Host memory whose pages exist already, filled with BYTE.  */
static inline void *host_buffer(size_t size, int byte)
{
    void *buffer;
    if (posix_memalign(&buffer, 4 * KIB, size) != 0)
        fail("no host memory for %zu bytes", size);
    return memset(buffer, byte, size);
}

static long driver_calls_made;

/* Counts ROCr's requests to the driver, real or not.  Those that set and await events depend on
   timing, and are left out.  */
int ioctl(int file, unsigned long request, ...)
{
    enum { KFD = 'K', SET_EVENT = 0x0a, WAIT_EVENTS = 0x0c };
    static _Atomic(int (*)(int, unsigned long, ...)) next;
    if (next == NULL)
        next = (int (*)(int, unsigned long, ...)) dlsym(RTLD_NEXT, "ioctl");

    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);

    int number = _IOC_NR(request);
    if (_IOC_TYPE(request) == KFD && number != SET_EVENT && number != WAIT_EVENTS)
        __atomic_add_fetch(&driver_calls_made, 1, __ATOMIC_RELAXED);
    return next(file, request, argument);
}

static inline long driver_calls(void)
{
    return __atomic_load_n(&driver_calls_made, __ATOMIC_RELAXED);
}

static inline int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *) left, b = *(const double *) right;
    return (a > b) - (a < b);
}

static inline double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static inline double time_batch(void (*step)(void), long steps)
{
    double start = now();
    for (long i = 0; i < steps; i++)
        step();
    return now() - start;
}

/* The median of many short batches ignores those during which another process had the core.  */
static inline void report_time(void (*step)(void), long operations)
{
    enum { MOST_BATCHES = 256 };
    const double shortest_batch = 200e-6, duration = 25e-3;

    /* The first step sets things up.  Finding the size of a batch warms up the rest, and a step
       that outlasts the whole measurement warms itself up.  */
    long steps = 1;
    if (time_batch(step, 1) < duration || operations == 1)
        while (time_batch(step, steps) < shortest_batch || time_batch(step, steps) < shortest_batch)
            steps *= 2;

    double times[MOST_BATCHES], end = now() + duration;
    long batches = 0, calls = driver_calls();
    do
        times[batches++] = time_batch(step, steps);
    while (batches < MOST_BATCHES && now() < end);

    report("calls", (double) (driver_calls() - calls) / (batches * steps * operations));
    report("seconds", median(times, batches) / (steps * operations));
}

static inline long emulator_counter(const char *name)
{
    int64_t (*counter)(const char *) = dlsym(RTLD_DEFAULT, "gcn_emu_counter");
    if (counter == NULL)
        fail("only gcn-emu can count %s", name);
    return counter(name);
}

static inline long device_operations(void)
{
    return emulator_counter("kernels") + emulator_counter("blits")
           + emulator_counter("sdma_transfers");
}

/* A pause of the host's that outlasts the latency looks like a round trip, so the step with the
   fewest is the one reported.  Its time, over the latency, is a second opinion on the count.  */
static inline void report_counts(void (*step)(void), long operations)
{
    enum { FEWEST_STEPS = 2, MOST_STEPS = 5 };
    step();

    long fewest_trips = LONG_MAX, work = 0, regions = 0;
    double seconds = 0, end = now() + 0.1;
    for (int i = 0; i < FEWEST_STEPS || (i < MOST_STEPS && now() < end); i++) {
        long trips_before = emulator_counter("round_trips"), work_before = device_operations();
        long regions_before = emulator_counter("regions");
        double taken = time_batch(step, 1);
        long trips = emulator_counter("round_trips") - trips_before;
        regions = emulator_counter("regions") - regions_before;
        if (regions < operations)
            fail("only %ld regions of a step reached the device", regions);
        if (trips < fewest_trips || (trips == fewest_trips && taken < seconds)) {
            fewest_trips = trips;
            work = device_operations() - work_before;
            seconds = taken;
        }
    }
    report("step_round_trips", fewest_trips);
    report("round_trips", (double) fewest_trips / operations);
    report("device_operations", (double) work / operations);
    report("regions", (double) regions / operations);
    report("seconds", seconds / operations);
}

static bool counting;

/* Reports the warm cost of one operation, where STEP performs OPERATIONS of them and waits for
   their end.  */
static inline void measure(void (*step)(void), long operations)
{
    (counting ? report_counts : report_time)(step, operations);
}

struct benchmark_case {
    const char *name;
    /* SCALE is the program's second argument, or zero.  */
    void (*run)(long scale);
};

/* Says which offload plugin was loaded, if any.  */
static inline void report_plugin(void)
{
#ifdef __clang__
    void *plugin = dlopen("libomptarget.so", RTLD_LAZY | RTLD_NOLOAD);
#else
    void *plugin = dlopen("libgomp-plugin-gcn.so.1", RTLD_LAZY | RTLD_NOLOAD);
#endif
    struct link_map *library;
    if (plugin != NULL && dlinfo(plugin, RTLD_DI_LINKMAP, &library) == 0)
        printf("plugin %s\n", library->l_name);
}

__attribute__((noreturn)) static inline void run_case(const struct benchmark_case *cases,
                                                      size_t count, int argc, char **argv)
{
    /* Crashes are counted, and need not fill the disk.  */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    counting = argc > 3 && strcmp(argv[3], "count") == 0;
    for (size_t i = 0; argc > 1 && i < count; i++)
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run(argc > 2 ? atol(argv[2]) : 0);
            report_plugin();
            fflush(stdout);
            /* Teardown is not measured, and ROCr 5 can hang in it.  */
            _exit(0);
        }
    fprintf(stderr, "usage: %s CASE [SCALE [count]]\ncases:", argv[0]);
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, " %s", cases[i].name);
    fail("%s", "");
}

#endif
