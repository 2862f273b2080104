/* Hides /dev/kfd from all but ROCr, which under WSL2 has another way to its GPUs.  */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

int open64(const char *path, int flags, int mode)
{
    Dl_info caller;
    dladdr(__builtin_return_address(0), &caller);
    if (strcmp(path, "/dev/kfd") == 0 && strstr(caller.dli_fname, "libhsa") == NULL) {
        errno = ENOENT;
        return -1;
    }
    return ((int (*)(const char *, int, ...))dlsym(RTLD_NEXT, "open64"))(path, flags, mode);
}
