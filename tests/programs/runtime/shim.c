/* Stands in for ROCr, and forwards to it.  FUNCTIONS lists FORWARD(name) for each call to watch;
   dlsym finds all others in the real library, on which this one depends.

   SHIM_LOG=FILE       writes each call's name and first three arguments
   SHIM_FAIL_CALL=N    fails the Nth call
   shim_fail(PREFIX)   fails every later call whose name starts so  */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_RESOURCES = 0x1008 };

static void *rocr;
static int log_file = -1;
static long calls, failing_call;
static const char *failing_prefix;

__attribute__((constructor)) static void start(void)
{
    rocr = dlopen("libhsa-runtime64.so.1", RTLD_NOW);
    if (getenv("SHIM_LOG"))
        log_file = open(getenv("SHIM_LOG"), O_WRONLY | O_CREAT | O_APPEND, 0666);
    if (getenv("SHIM_FAIL_CALL"))
        failing_call = atol(getenv("SHIM_FAIL_CALL"));
}

void shim_fail(const char *prefix)
{
    failing_prefix = prefix;
}

static int fails(const char *name, uint64_t first, uint64_t second, uint64_t third)
{
    if (log_file >= 0)
        dprintf(log_file, "%s %lu %lu %lu\n", name, first, second, third);
    return __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED) == failing_call
           || (failing_prefix && strncmp(name, failing_prefix, strlen(failing_prefix)) == 0);
}

/* Every HSA parameter is an integer or a pointer, so on x86-64 one signature serves for all.  */
typedef uint64_t word;
#define PARAMETERS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j
#define FORWARD(name)                                 \
    int name(PARAMETERS)                              \
    {                                                 \
        if (fails(#name, a, b, c))                    \
            return OUT_OF_RESOURCES;                  \
        int (*real)(PARAMETERS) = dlsym(rocr, #name); \
        return real(a, b, c, d, e, f, g, h, i, j);    \
    }

FUNCTIONS
