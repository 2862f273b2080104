/* Two- and three-dimensional copies against the same copies between host arrays.  */
#include "device.h"

enum { BYTES = 64 * KIB };

struct rectangle {
    int rank;
    size_t element, volume[3], to_offset[3], from_offset[3], to_shape[3], from_shape[3];
};

static const struct rectangle rectangles[] = {
    {2, 4, {5, 8}, {1, 2}, {3, 4}, {10, 16}, {12, 20}},
    {2, 1, {7, 3}, {2, 1}, {0, 5}, {11, 13}, {9, 17}},
    {2, 8, {6, 10}, {2, 0}, {1, 0}, {8, 10}, {8, 10}},
    {3, 8, {3, 4, 5}, {1, 0, 2}, {0, 2, 1}, {5, 6, 8}, {4, 7, 9}},
    {3, 3, {2, 3, 1}, {1, 1, 1}, {2, 0, 4}, {3, 5, 7}, {5, 3, 5}},
};

static char source[BYTES], background[BYTES], expected[BYTES], result[BYTES];

static void copy(const struct rectangle *r, void *to, int to_number, void *from, int from_number)
{
    CHECK_EQ(omp_target_memcpy_rect(to, from, r->element, r->rank, r->volume, r->to_offset,
                                    r->from_offset, r->to_shape, r->from_shape, to_number,
                                    from_number), 0);
}

static void every_direction(const struct rectangle *r)
{
    char *from = omp_target_alloc(BYTES, 0), *to = omp_target_alloc(BYTES, 0);
    to_device(0, from, source, BYTES);
    memcpy(expected, background, BYTES);
    copy(r, expected, HOST, source, HOST);

    memcpy(result, background, BYTES);
    copy(r, result, HOST, from, 0);
    CHECK_EQ(memcmp(result, expected, BYTES), 0);

    for (int within = 0; within < 2; within++) {
        to_device(0, to, background, BYTES);
        copy(r, to, 0, within ? from : source, within ? 0 : HOST);
        from_device(0, result, to, BYTES);
        CHECK_EQ(memcmp(result, expected, BYTES), 0);
    }
    omp_target_free(from, 0);
    omp_target_free(to, 0);
}

/* The offsets do not fit in 32 bits, whether counted in bytes or in elements.  */
static void beyond_4_gib(void)
{
    const size_t far = 4 * GIB + 64, pitch = 64 * KIB;
    const struct rectangle far_rectangles[] = {
        {2, 1, {2, 16}, {far / pitch, 64}, {0, 0}, {2 * far / pitch, pitch}, {2, 16}},
        {2, 1, {1, 16}, {0, far}, {0, 0}, {1, 2 * far}, {2, 16}},
        {3, 1, {1, 2, 16}, {1, 0, 64}, {0, 0, 0}, {2, far / pitch, pitch}, {1, 2, 16}},
    };
    char *huge = omp_target_alloc(far + MIB, 0);
    CHECK(huge != NULL);
    for (int i = 0; i < LENGTH(far_rectangles); i++) {
        to_device(0, huge + far, background, 16);
        copy(&far_rectangles[i], huge, 0, source, HOST);
        from_device(0, result, huge + far, 16);
        CHECK_EQ(memcmp(result, source, 16), 0);
    }
}

int main(int argc, char **argv)
{
    require_device();
    for (unsigned i = 0; i < BYTES; i++) {
        source[i] = i * 2654435761u >> 11;
        background[i] = ~source[i];
    }
    if (CASE("far"))
        beyond_4_gib();
    else
        for (int i = 0; i < LENGTH(rectangles); i++)
            every_direction(&rectangles[i]);
    return pass();
}
