/* Opens and closes builds of library.c.  */
#ifndef LOADING_H
#define LOADING_H

#include <dlfcn.h>

#include "check.h"

struct library {
    const char *path, *name;
    int first, expected;
    void *handle;
    int (*next)(void);
};

static inline void open_library(struct library *library)
{
    library->handle = dlopen(library->path, RTLD_NOW | RTLD_LOCAL);
    if (library->handle == NULL)
        FAIL("%s", dlerror());
    library->next = dlsym(library->handle, library->name);
    CHECK(library->next != NULL);
    library->expected = library->first;
}

static inline void call_library(struct library *library)
{
    CHECK_EQ(library->next(), library->expected++);
}

static inline void close_library(struct library *library)
{
    CHECK_EQ(dlclose(library->handle), 0);
    library->handle = NULL;
}

#endif
