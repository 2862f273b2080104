/* Closes a library while one of its kernels runs and another is queued.  */
#include <dlfcn.h>

#include "device.h"

int main(int argc, char **argv)
{
    require_device();
    int closed = 0, open = 1, value = 0;
    int *gate = acc_malloc(sizeof *gate), *result = acc_malloc(sizeof *result);
    acc_memcpy_to_device(gate, &closed, sizeof closed);

    void *library = dlopen(argv[1], RTLD_NOW);
    if (library == NULL)
        FAIL("%s", dlerror());
    void (*queue_work)(int *, int *) = dlsym(library, "queue_work");
    queue_work(gate, result);
    CHECK_EQ(dlclose(library), 0);
    CHECK(dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) == NULL);

    acc_memcpy_to_device(gate, &open, sizeof open);
    acc_wait(1);
    acc_memcpy_from_device(&value, result, sizeof value);
    CHECK_EQ(value, 42);
    return pass();
}
