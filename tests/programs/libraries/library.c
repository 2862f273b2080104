/* A shared library with a device variable and a device heap.  NAME is its one function.  */
#include <omp.h>
#include <stdlib.h>

#pragma omp declare target
static int calls = FIRST;
static int *on_heap;
#pragma omp end declare target

/* Returns FIRST, FIRST + 1 and so on, for as long as the image stays loaded.  */
int NAME(void)
{
    int result = -1;
#pragma omp target map(tofrom : result)
    if (!omp_is_initial_device()) {
        if (on_heap == NULL) {
            on_heap = malloc(sizeof *on_heap);
            *on_heap = FIRST;
        }
        /* Using the device number gives the image its block of ICVs.  */
        if ((*on_heap)++ == calls && omp_get_device_num() == 0)
            result = calls++;
    }
    return result;
}
