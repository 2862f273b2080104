/* Makes the shim beneath it fail one kind of call, which must not pass for success.  */
#include <dlfcn.h>

#include "device.h"

static void fail_from_now(const char *prefix)
{
    void *shim = dlopen(getenv("HSA_RUNTIME_LIB"), RTLD_NOW | RTLD_NOLOAD);
    CHECK(shim != NULL);
    void (*shim_fail)(const char *) = dlsym(shim, "shim_fail");
    shim_fail(prefix);
}

int main(int argc, char **argv)
{
    require_device();
    static char host[MIB];
    char *block = omp_target_alloc(2 * MIB, 0);

    if (CASE("contiguous")) {
        const size_t sizes[] = {8, 4 * KIB, MIB};
        int has_engines = strcmp(getenv("GCN_COPY"), "engines") == 0;
        for (int i = 0; i < LENGTH(sizes); i++) {
            /* The smallest copies never go by an engine.  */
            int by_engine = has_engines && sizes[i] > KIB;
            fail_from_now(by_engine ? "hsa_amd_memory_async_copy" : "hsa_memory_copy");
            CHECK(omp_target_memcpy(block, host, sizes[i], 0, 0, 0, HOST) != 0);
            CHECK(omp_target_memcpy(host, block, sizes[i], 0, 0, HOST, 0) != 0);
            fail_from_now("hsa_memory_copy");
            CHECK(omp_target_memcpy(block, block, sizes[i], MIB, 0, 0, 0) != 0);
        }
    } else if (CASE("rectangle")) {
        const size_t volume[] = {8, 64}, origin[] = {0, 0}, shape[] = {16, 128};
        fail_from_now("hsa_");
        CHECK(omp_target_memcpy_rect(block, host, 4, 2, volume, origin, origin, shape, shape, 0,
                                     HOST) != 0);
    } else {
        FAIL("no such case");
    }
    fail_from_now(NULL);
    require_device();
    return pass();
}
