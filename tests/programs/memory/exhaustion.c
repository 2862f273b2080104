/* Running out of VRAM, or of the device heap.  Meant for a GPU with 1 GiB.  */
#include <sys/mman.h>

#include "device.h"

#define TOO_MUCH (3 * GIB)

#pragma omp declare target
extern void *sbrk(intptr_t);
#pragma omp end declare target

static void map_too_much(void)
{
    char *data = mmap(NULL, TOO_MUCH, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(data != MAP_FAILED);
#pragma omp target map(alloc : data[:TOO_MUCH])
    data[0] = 1;
}

static void outgrow_heap(int checked)
{
#pragma omp target
    {
        assert_on_device();
        volatile char *block = malloc(200 * MIB);
        if (checked && block == NULL)
            abort();
        block[64] = 1;
    }
}

/* Takes all of the heap, and writes to its last byte.  */
static void use_whole_heap(long size)
{
    long taken = 0;
#pragma omp target map(tofrom : taken)
    {
        assert_on_device();
        for (long step = 2 * size; step > 0; step /= 2) {
            volatile char *piece = sbrk(step);
            if (piece != (char *)-1) {
                piece[step - 1] = 1;
                taken += step;
            }
        }
    }
    CHECK_LE(taken, size);
    CHECK_LE(size - 8, taken);
}

int main(int argc, char **argv)
{
    require_device();
    if (CASE("alloc")) {
        CHECK(omp_target_alloc(TOO_MUCH, 0) == NULL);
        CHECK(omp_target_alloc((size_t)-1, 0) == NULL);
        CHECK(omp_target_alloc(MIB, 0) != NULL);
        require_device();
    } else if (CASE("map")) {
        map_too_much();
    } else if (CASE("heap-fault") || CASE("heap-abort")) {
        outgrow_heap(CASE("heap-abort"));
    } else if (CASE("whole-heap")) {
        use_whole_heap(atol(argv[2]));
    } else {
        FAIL("no such case");
    }
    return pass();
}
