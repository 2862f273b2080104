/* Copies between GPUs.  The argument says whether they are "direct" or "staged".  */
#include <errno.h>
#include <limits.h>
#include <pthread.h>

#include "emulator.h"
#include "peer.h"

static int direct;
static long between, up, down;

static void start_counting(void)
{
    between = counter("bytes_between_devices");
    up = counter("bytes_host_to_device");
    down = counter("bytes_device_to_host");
}

static void check_route(long size)
{
    CHECK_EQ(counter("bytes_between_devices") - between, direct ? size : 0);
    CHECK_EQ(counter("bytes_host_to_device") - up, direct ? 0 : size);
    CHECK_EQ(counter("bytes_device_to_host") - down, direct ? 0 : size);
}

static void linear(int to, int from, size_t size)
{
    size_t room = size + 16;
    void *source = patterned_block(from, room, 1), *target = patterned_block(to, room, 2);
    start_counting();
    CHECK_EQ(omp_target_memcpy(target, source, size, 3, 7, to, from), 0);
    check_route(size);

    unsigned char *expected = patterned(room, 2);
    for (size_t i = 0; i < size; i++)
        expected[3 + i] = pattern(7 + i, 1);
    check_block(to, target, expected, room);
    omp_target_free(source, from);
    omp_target_free(target, to);
}

/* libgomp's copy from host to host is the model.  */
static void rectangle(int rank, const size_t *volume, size_t element, int async)
{
    size_t offsets[2][4], dimensions[2][4], room[2] = {element, element}, size = element;
    for (int axis = 0; axis < rank; axis++) {
        size *= volume[axis];
        for (int side = 0; side < 2; side++) {
            offsets[side][axis] = (axis + side) % 3;
            room[side] *= dimensions[side][axis] = volume[axis] + 2 + side;
        }
    }
    void *target = patterned_block(1, room[0], 3), *source = patterned_block(0, room[1], 4);
    void *expected = patterned(room[0], 3), *original = patterned(room[1], 4);
#define SHAPE element, rank, volume, offsets[0], offsets[1], dimensions[0], dimensions[1]
    CHECK_EQ(omp_target_memcpy_rect(expected, original, SHAPE, HOST, HOST), 0);
    start_counting();
    if (async) {
#pragma omp parallel num_threads(1)
        {
            CHECK_EQ(omp_target_memcpy_rect_async(target, source, SHAPE, 1, 0, 0, NULL), 0);
            /* The task has not run yet, and must have lists of its own.  */
            explicit_bzero(offsets, sizeof offsets);
#pragma omp taskwait
        }
    } else {
        CHECK_EQ(omp_target_memcpy_rect(target, source, SHAPE, 1, 0), 0);
    }
    check_route(size);
    check_block(1, target, expected, room[0]);
    free(original);
    omp_target_free(source, 0);
    omp_target_free(target, 1);
}

/* A kernel, three copies and a kernel, in the order that only their dependences give.  */
static void dependences(void)
{
    enum { N = 256 };
    int *block[3], sum = 0;
    for (int device = 0; device < 3; device++)
        block[device] = patterned_block(device, N * sizeof(int), 0);
    int *first = block[0], *last = block[2], seen[N] = {0};
    omp_depend_t turn;
#pragma omp depobj(turn) depend(inout : sum)
#pragma omp parallel num_threads(3)
#pragma omp single
    {
#pragma omp task depend(out : sum)
        {
            usleep(50000);
#pragma omp target device(0) is_device_ptr(first)
            for (int i = 0; i < N; i++)
                first[i] = i;
        }
        size_t volume[] = {16, 16}, zero[] = {0, 0};
        CHECK_EQ(omp_target_memcpy_async(block[1], first, sizeof seen, 0, 0, 1, 0, 1, &turn), 0);
        CHECK_EQ(omp_target_memcpy_rect_async(last, block[1], sizeof(int), 2, volume, zero, zero,
                                              volume, volume, 2, 1, 1, &turn),
                 0);
        CHECK_EQ(omp_target_memcpy_async(seen, last, sizeof seen, 0, 0, HOST, 2, 1, &turn), 0);
#pragma omp target device(2) is_device_ptr(last) map(sum) depend(inout : sum) nowait
        {
            assert_on_device();
            for (int i = 0; i < N; i++)
                sum += last[i];
        }
#pragma omp taskwait
    }
    CHECK_EQ(sum, N * (N - 1) / 2);
    CHECK_EQ(seen[N - 1], N - 1);
}

static void *copy_often(void *argument)
{
    int from = (long)argument, to = !from;
    size_t rows[] = {4, 1024}, zero[] = {0, 0};
    void *source = patterned_block(from, 4096, from), *target = patterned_block(to, 4096, 9);
    for (int round = 0; round < 100; round++) {
        CHECK_EQ(omp_target_memcpy(target, source, 4096, 0, 0, to, from), 0);
        CHECK_EQ(
            omp_target_memcpy_rect(target, source, 1, 2, rows, zero, zero, rows, rows, to, from),
            0);
    }
    check_block(to, target, patterned(4096, from), 4096);
    return NULL;
}

static void opposite_threads(void)
{
    pthread_t other;
    CHECK_EQ(pthread_create(&other, NULL, copy_often, (void *)1), 0);
    copy_often(0);
    CHECK_EQ(pthread_join(other, NULL), 0);
}

#pragma omp declare target
int global[64];
#pragma omp end declare target

static void declared_variable(void)
{
    void *address[2];
    for (int device = 0; device < 2; device++) {
#pragma omp target device(device) map(from : address[device])
        {
            global[63] = 10 + device;
            address[device] = global;
        }
    }
    start_counting();
    CHECK_EQ(omp_target_memcpy(address[1], address[0], sizeof global, 0, 0, 1, 0), 0);
    check_route(sizeof global);
#pragma omp target update device(1) from(global)
    CHECK_EQ(global[63], 10);
}

/* Opening a block to a third GPU must not close it to the second.  */
static void one_source_two_targets(void)
{
    size_t size = 2 * MIB;
    void *source = patterned_block(0, size, 5);
    void *target[] = {NULL, omp_target_alloc(size, 1), omp_target_alloc(size, 2)};
    long maps = 0;
    for (int round = 0; round < 2; round++) {
        maps = memory_ioctls();
        for (int to = 1; to <= 2; to++)
            CHECK_EQ(omp_target_memcpy(target[to], source, size, 0, 0, to, 0), 0);
    }
    CHECK_EQ(memory_ioctls(), maps);
    for (int to = 1; to <= 2; to++)
        check_block(to, target[to], patterned(size, 5), size);
}

static void bad_arguments(void)
{
    char *source = omp_target_alloc(8, 0), *target = omp_target_alloc(8, 1);
    size_t one[] = {1}, zero[] = {0};
    CHECK_EQ(omp_target_memcpy(target, source, 8, 0, 0, HOST + 1, 0), EINVAL);
    CHECK_EQ(omp_target_memcpy_async(target, source, 8, 0, 0, 1, HOST + 1, 0, NULL), EINVAL);
    CHECK_EQ(omp_target_memcpy_rect(target, source, 1, 0, one, zero, zero, one, one, 1, 0), EINVAL);
    CHECK_EQ(omp_target_memcpy_rect(NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 1, 0), INT_MAX);
    CHECK_EQ(omp_target_memcpy_rect_async(NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0), INT_MAX);
}

int main(int argc, char **argv)
{
    direct = CASE("direct");
    require_device();
    /* Sizes come twice, so that cached blocks are used again between other pairs.  */
    static const size_t sizes[] = {0, 1, 5000, 5000, 3 * MIB + 1, 3 * MIB + 1, 100};
    for (int i = 0; i < LENGTH(sizes); i++) {
        linear((i + 1) % 3, i % 3, sizes[i]);
        linear(i % 3, (i + 1) % 3, sizes[i]);
    }
    static const size_t volumes[][4] = {{33}, {40, 3}, {3, 4, 5}, {2, 3, 2, 3}};
    for (int rank = 1; rank <= 4; rank++) {
        rectangle(rank, volumes[rank - 1], 8, 0);
        rectangle(rank, volumes[rank - 1], 3, 1);
    }
    rectangle(2, (size_t[]){70, 1000}, 4, 0);
    rectangle(2, (size_t[]){2, 70000}, 4, 0);
    dependences();
    opposite_threads();
    declared_variable();
    one_source_two_targets();
    bad_arguments();
    return pass();
}
