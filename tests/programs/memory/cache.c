/* Freed device memory is reused, within a bound, and never at the cost of an allocation.  */
#include "device.h"
#include "emulator.h"

enum { BLOCK = 64 * MIB, MOST_BLOCKS = 64 };

static void reuse(void)
{
    omp_target_free(omp_target_alloc(BLOCK, 0), 0);
    long before = memory_ioctls();
    for (int round = 0; round < 100; round++) {
        void *block = omp_target_alloc(BLOCK, 0);
        CHECK_EQ(memory_at(block), 0);
        omp_target_free(block, 0);
    }
    CHECK_EQ(memory_ioctls(), before);
}

/* Frees 1 GiB, of which no more than BOUND may stay in use.  */
static void bounded(long bound)
{
    void *blocks[GIB / BLOCK];
    long before = counter("vram_bytes");
    for (int i = 0; i < LENGTH(blocks); i++)
        CHECK((blocks[i] = omp_target_alloc(BLOCK, 0)) != NULL);
    for (int i = 0; i < LENGTH(blocks); i++)
        omp_target_free(blocks[i], 0);
    long kept = counter("vram_bytes") - before;
    CHECK_LE(kept, bound);
    CHECK(bound == 0 || kept > 0);
}

/* Fills VRAM with cached blocks, then asks for nearly all of it in one piece.  */
static void released(void)
{
    void *blocks[MOST_BLOCKS];
    int count = 0;
    while (count < MOST_BLOCKS && (blocks[count] = omp_target_alloc(BLOCK, 0)) != NULL)
        count++;
    CHECK(count > 2 && count < MOST_BLOCKS);
    for (int i = 0; i < count; i++)
        omp_target_free(blocks[i], 0);
    CHECK(omp_target_alloc((count - 1L) * BLOCK, 0) != NULL);
}

/* A pause gives back one device's cache, or all of them, and leaves the program's data alone.  */
static void paused(void)
{
    int value = 42, result = 0, *kept = omp_target_alloc(sizeof value, 0);
    to_device(0, kept, &value, sizeof value);
    for (int device = 0; device < 2; device++)
        omp_target_free(omp_target_alloc(BLOCK, device), device);
    long before = counter("vram_bytes");
    CHECK_EQ(omp_pause_resource(omp_pause_soft, HOST), 0);
    CHECK(omp_pause_resource(omp_pause_soft, HOST + 1) != 0);
    CHECK_EQ(counter("vram_bytes"), before);
    CHECK_EQ(omp_pause_resource(omp_pause_soft, 1), 0);
    CHECK_EQ((before - counter("vram_bytes")) / BLOCK, 1);
    CHECK_EQ(omp_pause_resource_all(omp_pause_soft), 0);
    CHECK_LE(counter("vram_bytes"), before - 2 * BLOCK);
    from_device(0, &result, kept, sizeof result);
    CHECK_EQ(result, value);
    require_device();
}

int main(int argc, char **argv)
{
    require_device();
    if (CASE("reuse"))
        reuse();
    else if (CASE("bounded"))
        bounded(atol(argv[2]) * MIB);
    else if (CASE("released"))
        released();
    else if (CASE("paused"))
        paused();
    else
        FAIL("no such case");
    return pass();
}
