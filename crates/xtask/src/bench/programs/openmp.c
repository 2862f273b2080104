/* The cost of OpenMP's launches, allocations and copies.  */
#include "device.h"

enum { SMALL_ARRAY = 16, REGIONS = 1000 };

static int device, host;
static size_t size;
static char *on_host, *on_device;

static void *allocate(size_t bytes)
{
    void *block = omp_target_alloc(bytes, device);
    if (block == NULL)
        fail("no device memory for %zu bytes", bytes);
    return block;
}

static void copy(void *to, int to_device, void *from, int from_device)
{
    if (omp_target_memcpy(to, from, size, 0, 0, to_device, from_device) != 0)
        fail("a copy of %zu bytes failed", size);
}

static void empty_region(void)
{
#pragma omp target
    ;
}

static void region_with_arrays(void)
{
    static double a[SMALL_ARRAY], b[SMALL_ARRAY], c[SMALL_ARRAY];
#pragma omp target map(tofrom : a, b, c)
    a[0] += b[0] + c[0];
}

static void nowait_regions(void)
{
    for (int i = 0; i < REGIONS; i++) {
#pragma omp target nowait
        ;
    }
#pragma omp taskwait
}

static void allocate_and_free(void)
{
    omp_target_free(allocate(size), device);
}

static void upload(void)
{
    copy(on_device, device, on_host, host);
}

static void download(void)
{
    copy(on_host, host, on_device, device);
}

static void empty_case(long unused)
{
    measure(empty_region, 1);
}

static void arrays_case(long unused)
{
    measure(region_with_arrays, 1);
}

static void nowait_case(long unused)
{
    measure(nowait_regions, REGIONS);
}

static void allocate_case(long bytes)
{
    size = bytes;
    measure(allocate_and_free, 1);
}

/* Times STEP, then checks that the bytes make the round trip.  */
static void measure_copy(void (*step)(void), size_t bytes)
{
    enum { PATTERN = 0x5a };
    size = bytes;
    on_host = host_buffer(size, PATTERN);
    on_device = allocate(size);
    upload();
    measure(step, 1);
    on_host[0] = on_host[size - 1] = 0;
    download();
    if (on_host[0] != PATTERN || on_host[size - 1] != PATTERN)
        fail("the copy lost its data");
}

static void upload_case(long bytes)
{
    measure_copy(upload, bytes);
}

static void download_case(long bytes)
{
    measure_copy(download, bytes);
}

static void **live;
static long live_count;

/* Replaces one of the live blocks and writes to it.  A prime stride spreads the visits.  */
static void replace_block(void)
{
    static long place;
    place = (place + 7919) % live_count;
    omp_target_free(live[place], device);
    live[place] = on_device = allocate(256);
    upload();
}

static void live_allocations_case(long count)
{
    size = 8;
    on_host = host_buffer(size, 0);
    live_count = count;
    live = host_buffer(count * sizeof *live, 0);
    for (long i = 0; i < count; i++)
        live[i] = allocate(256);
    measure(replace_block, 1);
}

static long resident_bytes(void)
{
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    if (file == NULL || fscanf(file, "%*d %ld", &pages) != 1)
        fail("cannot read /proc/self/statm");
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE);
}

static void memory_case(long launches)
{
    time_batch(empty_region, launches / 10);
    long resident = resident_bytes(), calls = driver_calls();
    time_batch(empty_region, launches - launches / 10);
    report("calls", driver_calls() - calls);
    report("resident_after", resident_bytes());
    report("resident_before", resident);
}

/* Returns how long a kernel took to count to LIMIT.  */
static double count_on_device(long limit)
{
    long reached = 0;
    double start = now();
#pragma omp target map(tofrom : reached)
    {
        volatile long count = 0;
        while (count < limit)
            count++;
        reached = count;
    }
    if (reached != limit)
        fail("this device does not run kernels");
    return now() - start;
}

static void waiting_case(long unused)
{
    long limit = 1000;
    double taken;
    count_on_device(limit);
    while ((taken = count_on_device(limit)) < 0.1)
        limit *= 2;

    double busy = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    taken = count_on_device(limit / taken);
    report("share", (clock_seconds(CLOCK_THREAD_CPUTIME_ID) - busy) / taken);
    report("seconds", taken);
}

int main(int argc, char **argv)
{
    static const struct benchmark_case cases[] = {
        {"empty", empty_case},
        {"arrays", arrays_case},
        {"nowait", nowait_case},
        {"allocate", allocate_case},
        {"upload", upload_case},
        {"download", download_case},
        {"live-allocations", live_allocations_case},
        {"memory", memory_case},
        {"waiting", waiting_case},
    };
    require_device();
    device = omp_get_default_device();
    host = omp_get_initial_device();
    run_case(cases, COUNT(cases), argc, argv);
}
