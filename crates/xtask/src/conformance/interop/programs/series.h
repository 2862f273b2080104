/* Arrays that count up from some start, so that a lost step and a misplaced copy both show.  */
#ifndef SERIES_H
#define SERIES_H

#include "check.h"

/* The plugin and HIP both copy these two sizes by different routes.  */
enum { SMALL = 100, LARGE = 300000 };

static inline int *fill(int *data, int count, int start)
{
    CHECK(data);
    for (int i = 0; i < count; i++)
        data[i] = start + i;
    return data;
}

static inline int *series(int count, int start)
{
    return fill(malloc(count * sizeof(int)), count, start);
}

#define CHECK_SERIES(data, count, start) \
    for (int i_ = 0; i_ < (count); i_++) \
    CHECK_EQ((data)[i_], (start) + i_)

#endif
