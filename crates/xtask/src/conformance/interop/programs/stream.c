/* Interop objects give HIP's handles for the right GPU, and wait for its stream.
   GCC 16 crashes on an interop directive that is written inside another construct.  */
#include <pthread.h>

#include "device.h"
#include "kernels.h"
#include "series.h"

static hipStream_t stream_of(omp_interop_t object)
{
    CHECK_EQ(omp_get_interop_int(object, omp_ipr_fr_id, NULL), omp_ifr_hip);
    hipStream_t stream = omp_get_interop_ptr(object, omp_ipr_targetsync, NULL);
    CHECK(stream);
    return stream;
}

static void double_on(int device, int *data)
{
#pragma omp target device(device) map(data[:SMALL])
    {
        assert_on_device();
        for (int i = 0; i < SMALL; i++)
            data[i] += data[i] - i;
    }
}

static void double_in_a_task(omp_interop_t object, int *data)
{
#pragma omp interop use(object) nowait depend(out : data[0])
#pragma omp target nowait depend(inout : data[0]) map(data[:SMALL])
    {
        assert_on_device();
        for (int i = 0; i < SMALL; i++)
            data[i] += data[i] - i;
    }
#pragma omp taskwait
}

static void *open_later(void *gate)
{
    usleep(300000);
    __atomic_store_n((int *)gate, 1, __ATOMIC_RELEASE);
    return NULL;
}

/* The addition is held back, so a construct that did not wait would let the doubling go first.  */
static void waits(const char *construct)
{
    int *gate, *data = series(SMALL, 1);
    HIP(hipHostMalloc((void **)&gate, sizeof *gate, hipHostMallocCoherent));
    *gate = 0;
    omp_interop_t object = omp_interop_none;
#pragma omp interop init(targetsync : object)
    hipStream_t stream = stream_of(object);
    pthread_t opener;
#pragma omp target enter data map(to : data[:SMALL])
    HIP(queue_wait(stream, gate));
    HIP(queue_add(stream, omp_get_mapped_ptr(data, 0), SMALL, 10));
    /* A busy stream holds up no region that does not ask for it.  */
    double_on(0, data);
    CHECK_EQ(hipStreamQuery(stream), hipErrorNotReady);

    CHECK_EQ(pthread_create(&opener, NULL, open_later, gate), 0);
    if (strcmp(construct, "use") == 0) {
#pragma omp interop use(object)
        double_on(0, data);
    } else if (strcmp(construct, "destroy") == 0) {
#pragma omp interop destroy(object)
        double_on(0, data);
    } else {
#pragma omp parallel num_threads(2)
#pragma omp single
        double_in_a_task(object, data);
    }
#pragma omp target exit data map(from : data[:SMALL])
    CHECK_SERIES(data, SMALL, (1 * 2 + 10) * 2);
    CHECK_EQ(pthread_join(opener, NULL), 0);
}

/* ORDINALS has HIP's number for each device, or "-" where HIP cannot see it.  The GPUs cannot map
   each other's memory, so a stream of the wrong one faults.  */
static void numbers(const char *ordinals)
{
    CHECK_EQ(omp_get_num_devices(), strlen(ordinals));
    for (int device = 0; ordinals[device]; device++) {
        int *data = series(SMALL, 1), added = 0, current;
        omp_interop_t object = omp_interop_none;
#pragma omp interop device(device) init(prefer_type("hip"), targetsync : object)
        /* The plugin's search for the GPU is no error of the program's.  A HIP that sees no GPU
           fails every call.  */
        CHECK_EQ(hipPeekAtLastError(), strpbrk(ordinals, "01") ? hipSuccess : hipErrorNoDevice);
#pragma omp target enter data device(device) map(to : data[:SMALL])
        if (ordinals[device] == '-') {
            CHECK_EQ(omp_get_interop_int(object, omp_ipr_fr_id, NULL), omp_ifr_hsa);
        } else {
            int ordinal = ordinals[device] - '0';
            CHECK_EQ(omp_get_interop_int(object, omp_ipr_device, NULL), ordinal);
            CHECK_EQ(hipGetStreamDeviceId(stream_of(object)), ordinal);
            CHECK(omp_get_interop_ptr(object, omp_ipr_device_context, NULL));
            HIP(hipGetDevice(&current));
            CHECK_EQ(current, 0);

            HIP(hipSetDevice(ordinal));
            added = 10;
            HIP(queue_add(stream_of(object), omp_get_mapped_ptr(data, device), SMALL, added));
            HIP(hipSetDevice(0));
        }
#pragma omp interop destroy(object)
        double_on(device, data);
#pragma omp target exit data device(device) map(from : data[:SMALL])
        CHECK_SERIES(data, SMALL, (1 + added) * 2);
    }
}

int main(int argc, char **argv)
{
    require_device();
    CHECK_EQ(argc, 3);
    if (CASE("waits"))
        waits(argv[2]);
    else if (CASE("numbers"))
        numbers(argv[2]);
    else
        FAIL("no such case");
    return pass();
}
