/* Copies between GPUs that are large, wrong, or not ours to make.  */
#include <errno.h>
#include <sys/resource.h>

#include "peer.h"

static long peak_resident(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * KIB;
}

int main(int argc, char **argv)
{
    require_device();
    size_t size = CASE("large") ? 64 * MIB : 4 * KIB;
    char *source = omp_target_alloc(size, 0), *target = omp_target_alloc(size, 1);
    if (CASE("large")) {
        /* The emulator's VRAM is host memory, so it is made resident first.  */
        void *piece = patterned(MIB, 0);
        for (size_t offset = 0; offset < size; offset += MIB) {
            to_device(0, source + offset, piece, MIB);
            to_device(1, target + offset, piece, MIB);
        }
        long before = peak_resident();
        CHECK_EQ(omp_target_memcpy(target, source, size, 0, 0, 1, 0), 0);
        CHECK_LE(peak_resident() - before, 16 * MIB);
    } else if (CASE("overrun")) {
        CHECK_EQ(omp_target_memcpy(target, source, size, 1, 0, 1, 0), EINVAL);
    } else if (CASE("async-overrun")) {
        omp_target_memcpy_async(target, source, size, 1, 0, 1, 0, 0, NULL);
    } else {
        CHECK_EQ(omp_target_memcpy(target, source, size, 0, 0, 1, 0), EINVAL);
    }
    return pass();
}
