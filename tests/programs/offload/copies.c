/* Copies of every size class and alignment touch exactly the bytes asked for.  */
#include <sys/mman.h>

#include "device.h"

enum { MARGIN = 64, LARGEST = 5 * MIB + 3, UNTOUCHED = 0xee };

static unsigned char source[LARGEST + 2 * MARGIN], result[LARGEST + 2 * MARGIN];

static void round_trip(size_t size, size_t offset)
{
    size_t span = size + 2 * MARGIN;
    unsigned char *first = omp_target_alloc(span, 0), *second = omp_target_alloc(span, 0);
    CHECK(first != NULL && second != NULL);
    memset(result, UNTOUCHED, span);
    to_device(0, second, result, span);

    to_device(0, first + offset, source + 1, size);
    CHECK_EQ(omp_target_memcpy(second, first, size, MARGIN - offset, offset, 0, 0), 0);
    memset(result, 0, span);
    from_device(0, result, second, span);

    size_t start = MARGIN - offset;
    if (memcmp(result + start, source + 1, size) != 0)
        FAIL("%zu bytes at offset %zu came back changed", size, offset);
    CHECK_EQ(result[start - 1], UNTOUCHED);
    CHECK_EQ(result[start + size], UNTOUCHED);
    omp_target_free(first, 0);
    omp_target_free(second, 0);
}

/* The driver refuses to pin such pages.  */
static void from_read_only_pages(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    memcpy(pages, source, size);
    CHECK_EQ(mprotect(pages, size, PROT_READ), 0);

    void *block = omp_target_alloc(size, 0);
    to_device(0, block, pages, size);
    memset(result, 0, size);
    from_device(0, result, block, size);
    CHECK_EQ(memcmp(result, source, size), 0);
    omp_target_free(block, 0);
    munmap(pages, size);
}

int main(void)
{
    require_device();
    for (size_t i = 0; i < sizeof source; i++)
        source[i] = i * 2654435761u >> 13;

    const size_t sizes[] = {1, 7, 8, 4095, 4096, 4097, 65536, 65537, MIB, LARGEST};
    for (int i = 0; i < LENGTH(sizes); i++) {
        round_trip(sizes[i], 0);
        round_trip(sizes[i], 3);
    }
    from_read_only_pages(100);
    from_read_only_pages(100 * KIB);
    from_read_only_pages(LARGEST);
    return pass();
}
