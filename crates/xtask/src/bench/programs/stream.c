/* The kernels of McCalpin's STREAM, and a dot product, on arrays that stay on the device.
   "bandwidth" is for a real GPU; "placement" asks the emulator where their accesses land.  */
#include <math.h>
#include <stdint.h>

#include "device.h"

#define SCALAR 0.4
#define EACH_ELEMENT                                             \
    _Pragma("omp target teams distribute parallel for simd")     \
    for (long i = 0; i < length; i++)

struct arrays {
    double *a, *b, *c;
    long length;
};

static double dot_product;

static void initialise(double *a, double *b, double *c, long length)
{
    EACH_ELEMENT {
        a[i] = 1;
        b[i] = 2;
        c[i] = 0;
    }
}

static void copy(double *a, double *b, double *c, long length)
{
    EACH_ELEMENT c[i] = a[i];
}

static void scale(double *a, double *b, double *c, long length)
{
    EACH_ELEMENT b[i] = SCALAR * c[i];
}

static void add(double *a, double *b, double *c, long length)
{
    EACH_ELEMENT c[i] = a[i] + b[i];
}

static void triad(double *a, double *b, double *c, long length)
{
    EACH_ELEMENT a[i] = b[i] + SCALAR * c[i];
}

static void dot(double *a, double *b, double *c, long length)
{
    double sum = 0;
#pragma omp target teams distribute parallel for simd reduction(+ : sum)
    for (long i = 0; i < length; i++)
        sum += a[i] * b[i];
    dot_product = sum;
}

static const struct kernel {
    const char *name;
    void (*run)(double *a, double *b, double *c, long length);
    int arrays_touched;
} kernels[] = {
    {"copy", copy, 2}, {"scale", scale, 2}, {"add", add, 3}, {"triad", triad, 3}, {"dot", dot, 2},
};

static struct arrays map_arrays(long length)
{
    if (length < 1)
        fail("give the length of the arrays");
    size_t size = length * sizeof(double);
    double *a = host_buffer(size, 0), *b = host_buffer(size, 0), *c = host_buffer(size, 0);
#pragma omp target enter data map(alloc : a[ : length], b[ : length], c[ : length])
    initialise(a, b, c, length);
    return (struct arrays){a, b, c, length};
}

static void run(const struct kernel *kernel, struct arrays arrays)
{
    kernel->run(arrays.a, arrays.b, arrays.c, arrays.length);
}

static void expect(const char *name, double value, double expected)
{
    if (!(fabs(value - expected) <= 1e-8 * expected))
        fail("%s holds %.17g instead of %.17g", name, value, expected);
}

/* Checks the results of PASSES through all the kernels.  */
static void unmap_and_check(struct arrays arrays, int passes)
{
    double *a = arrays.a, *b = arrays.b, *c = arrays.c;
    long length = arrays.length;
#pragma omp target exit data map(from : a[ : length], b[ : length], c[ : length])

    double right_a = 1, right_b = 2, right_c = 0;
    for (int pass = 0; pass < passes; pass++) {
        right_b = SCALAR * right_a;
        right_c = right_a + right_b;
        right_a = right_b + SCALAR * right_c;
    }
    for (long i = 0; i < length; i++) {
        expect("a", a[i], right_a);
        expect("b", b[i], right_b);
        expect("c", c[i], right_c);
    }
    expect("the dot product", dot_product, right_a * right_b * length);
}

/* Reports bytes per second.  The first pass only warms up.  */
static void bandwidth_case(long length)
{
    enum { PASSES = 21 };
    if (dlsym(RTLD_DEFAULT, "gcn_emu_counter") != NULL)
        fail("the emulator has no bandwidth to measure");
    struct arrays arrays = map_arrays(length);
    double times[COUNT(kernels)][PASSES];
    for (int pass = 0; pass < PASSES; pass++)
        for (size_t k = 0; k < COUNT(kernels); k++) {
            double start = now();
            run(&kernels[k], arrays);
            times[k][pass] = now() - start;
        }
    unmap_and_check(arrays, PASSES);
    for (size_t k = 0; k < COUNT(kernels); k++) {
        double bytes = kernels[k].arrays_touched * length * sizeof(double);
        report(kernels[k].name, bytes / median(times[k] + 1, PASSES - 1));
    }
}

struct accesses {
    long vram, host;
};

static struct accesses accesses_so_far(void)
{
    int64_t (*counter)(const char *) = dlsym(RTLD_DEFAULT, "gcn_emu_counter");
    if (counter == NULL)
        fail("only the emulator can tell where accesses land");
    return (struct accesses){counter("kernel_vram_accesses"), counter("kernel_host_accesses")};
}

static void require_in_vram(double *array, long length)
{
    int (*memory_at)(const void *) = dlsym(RTLD_DEFAULT, "gcn_emu_memory_at");
    int device = omp_get_default_device();
#pragma omp target data use_device_ptr(array)
    if (memory_at(array) != device || memory_at(array + length - 1) != device)
        fail("an array lies outside the device's VRAM");
}

static void count_accesses(long length, struct accesses counts[])
{
    struct arrays arrays = map_arrays(length);
    for (size_t k = 0; k < COUNT(kernels); k++) {
        struct accesses before = accesses_so_far();
        run(&kernels[k], arrays);
        struct accesses after = accesses_so_far();
        counts[k] = (struct accesses){after.vram - before.vram, after.host - before.host};
    }
    require_in_vram(arrays.a, length);
    require_in_vram(arrays.b, length);
    require_in_vram(arrays.c, length);
    unmap_and_check(arrays, 1);
}

/* Every kernel reads its arguments from host memory.  What doubling the arrays adds is the
   accesses to the arrays themselves.  */
static void placement_case(long length)
{
    struct accesses once[COUNT(kernels)], twice[COUNT(kernels)];
    count_accesses(length, once);
    count_accesses(2 * length, twice);
    for (size_t k = 0; k < COUNT(kernels); k++) {
        printf("%s_vram %ld\n", kernels[k].name, twice[k].vram - once[k].vram);
        printf("%s_host %ld\n", kernels[k].name, twice[k].host - once[k].host);
    }
}

int main(int argc, char **argv)
{
    static const struct benchmark_case cases[] = {
        {"bandwidth", bandwidth_case},
        {"placement", placement_case},
    };
    require_device();
    run_case(cases, COUNT(cases), argc, argv);
}
