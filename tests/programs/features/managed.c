/* Managed and pinned memory, which the default device uses at the host's addresses.  */
#include "device.h"

enum { N = 5000 };

static void share(int *data)
{
    CHECK(data != NULL);
    CHECK(omp_target_is_accessible(data, N * sizeof *data, omp_get_default_device()));
    for (int i = 0; i < N; i++)
        data[i] = i;
#pragma omp target teams distribute parallel for thread_limit(2) is_device_ptr(data)
    for (int i = 0; i < N; i++) {
        assert_on_device();
        data[i] += 10;
    }
    for (int i = 0; i < N; i++)
        CHECK_EQ(data[i], i + 10);
}

static void managed(void)
{
    for (int device = 0; device < omp_get_num_devices(); device++) {
        omp_set_default_device(device);
        int *data = omp_alloc(N * sizeof *data, ompx_gnu_managed_mem_alloc);
        share(data);
        /* libgomp hands the block to whichever device is the default now.  */
        omp_set_default_device(0);
        omp_free(data, ompx_gnu_managed_mem_alloc);
    }
}

static void too_much_managed(void)
{
    omp_alloctrait_t trait = {omp_atk_fallback, omp_atv_null_fb};
    omp_allocator_handle_t allocator = omp_init_allocator(ompx_gnu_managed_mem_space, 1, &trait);
    CHECK(omp_alloc(1L << 60, allocator) == NULL);
    share(omp_alloc(N * sizeof(int), allocator));
}

static void pinned(void)
{
    int *data = omp_alloc(N * sizeof *data, ompx_gnu_pinned_mem_alloc);
    CHECK(data != NULL);
    data[N - 1] = 20;
#pragma omp target map(tofrom : data[:N])
    data[0] = omp_is_initial_device() ? -1 : data[N - 1] + 1;
    CHECK_EQ(data[0], 21);
    omp_free(data, ompx_gnu_pinned_mem_alloc);
}

static void accessible(void)
{
    enum { SIZE = 8 * MIB };
    char *host = malloc(SIZE);
    for (int device = 0; device < omp_get_num_devices(); device++) {
        char *block = omp_target_alloc(SIZE, device);
        CHECK(omp_target_is_accessible(block, SIZE, device));
        CHECK(omp_target_is_accessible(block + SIZE - 8, 8, device));
        CHECK(!omp_target_is_accessible(block + SIZE / 2, SIZE, device));
        CHECK(!omp_target_is_accessible(block, SIZE, 1 - device));
        CHECK(!omp_target_is_accessible(host, SIZE, device));
    }
}

int main(int argc, char **argv)
{
    require_device();
    if (CASE("managed"))
        managed();
    else if (CASE("too-much"))
        too_much_managed();
    else if (CASE("pinned"))
        pinned();
    else if (CASE("accessible"))
        accessible();
    else
        FAIL("no such case");
    return pass();
}
