/* What the tests of copies between devices share.  */
#ifndef PEER_H
#define PEER_H

#include "device.h"

#if __GNUC__ < 13
int omp_target_memcpy_async(void *, const void *, size_t, size_t, size_t, int, int, int,
                            omp_depend_t *);
int omp_target_memcpy_rect_async(void *, const void *, size_t, int, const size_t *, const size_t *,
                                 const size_t *, const size_t *, const size_t *, int, int, int,
                                 omp_depend_t *);
#endif

static inline unsigned char pattern(size_t index, int seed)
{
    return (index * 2654435761u >> 13) + seed;
}

static inline unsigned char *patterned(size_t size, int seed)
{
    unsigned char *bytes = malloc(size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = pattern(i, seed);
    return bytes;
}

/* A new block on DEVICE that holds the pattern.  */
static inline void *patterned_block(int device, size_t size, int seed)
{
    void *block = omp_target_alloc(size, device), *bytes = patterned(size, seed);
    CHECK(block != NULL);
    to_device(device, block, bytes, size);
    free(bytes);
    return block;
}

/* Frees EXPECTED.  */
static inline void check_block(int device, void *block, void *expected, size_t size)
{
    void *found = malloc(size);
    from_device(device, found, block, size);
    CHECK(memcmp(found, expected, size) == 0);
    free(found);
    free(expected);
}

#endif
