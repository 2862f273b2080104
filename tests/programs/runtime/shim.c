/* Stands in for ROCr, and forwards to it.  FUNCTIONS lists FORWARD(name) for each call to watch;
   dlsym finds all others in the real library, on which this one depends.

   SHIM_LOG=FILE       writes each call's name and first three arguments
   SHIM_FAIL_CALL=N    fails the Nth call
   shim_fail(PREFIX)   fails every later call whose name starts so

   If ROCr crashes in the very call in which the emulated driver fails a request, the plugin never
   had a chance to react, and the shim says so.  */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OUT_OF_RESOURCES = 0x1008 };

static void *rocr;
static int log_file = -1;
static long calls, failing_call;
static const char *failing_prefix;

static int64_t (*read_counter)(const char *);
static __thread int in_call_since_before_failure;

static int driver_has_failed(void)
{
    return read_counter != NULL && read_counter("injected_failures") > 0;
}

static void crashed(int number)
{
    static const char verdict[] = "shim: ROCr crashed on the driver's failure\n";
    if (in_call_since_before_failure && driver_has_failed())
        write(STDERR_FILENO, verdict, sizeof verdict - 1);
    signal(number, SIG_DFL);
}

__attribute__((constructor)) static void start(void)
{
    rocr = dlopen("libhsa-runtime64.so.1", RTLD_NOW);
    read_counter = dlsym(RTLD_DEFAULT, "gcn_emu_counter");
    signal(SIGSEGV, crashed);
    if (getenv("SHIM_LOG"))
        log_file = open(getenv("SHIM_LOG"), O_WRONLY | O_CREAT | O_APPEND, 0666);
    if (getenv("SHIM_FAIL_CALL"))
        failing_call = atol(getenv("SHIM_FAIL_CALL"));
}

void shim_fail(const char *prefix)
{
    failing_prefix = prefix;
}

/* ROCr makes a few calls through its own public symbols, and those end up here too.  */
static int in_rocr(const void *code)
{
    Dl_info object;
    return dladdr(code, &object) && strstr(object.dli_fname, "libhsa-runtime64") != NULL;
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
#define FORWARD(name)                                                       \
    int name(PARAMETERS)                                                    \
    {                                                                       \
        if (!in_rocr(__builtin_return_address(0)) && fails(#name, a, b, c)) \
            return OUT_OF_RESOURCES;                                        \
        int (*real)(PARAMETERS) = dlsym(rocr, #name);                       \
        int outer = in_call_since_before_failure;                           \
        in_call_since_before_failure = outer || !driver_has_failed();       \
        int status = real(a, b, c, d, e, f, g, h, i, j);                    \
        in_call_since_before_failure = outer;                               \
        return status;                                                      \
    }

FUNCTIONS
