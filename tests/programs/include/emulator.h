/* What a program can ask the emulated driver beneath it.  */
#ifndef EMULATOR_H
#define EMULATOR_H

#include <dlfcn.h>
#include <stdint.h>

#include "check.h"

enum { PINNED_HOST_MEMORY = -1, NOT_MAPPED = -2 };

static inline long counter(const char *name)
{
    int64_t (*read_counter)(const char *) = dlsym(RTLD_DEFAULT, "gcn_emu_counter");
    CHECK(read_counter != NULL);
    long value = read_counter(name);
    if (value < 0)
        FAIL("the emulator has no counter %s", name);
    return value;
}

/* The ordinal of the GPU in whose VRAM ADDRESS lies, or one of the constants above.  */
static inline int memory_at(const void *address)
{
    int (*locate)(const void *) = dlsym(RTLD_DEFAULT, "gcn_emu_memory_at");
    CHECK(locate != NULL);
    return locate(address);
}

/* The driver requests that allocate, pin or release memory.  */
static inline long memory_ioctls(void)
{
    return counter("alloc_ioctls") + counter("free_ioctls") + counter("map_ioctls")
           + counter("unmap_ioctls") + counter("svm_ioctls");
}

#endif
