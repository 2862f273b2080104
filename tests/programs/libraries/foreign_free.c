/* With LIBRARY, allocates on the device.  Without, frees that block, which is in another heap.  */
#include "device.h"

void *allocate(void);

#ifdef LIBRARY
void *allocate(void)
{
    unsigned long block = 0;
#pragma omp target teams num_teams(1) thread_limit(1) map(from : block)
    block = (unsigned long)calloc(2000, 1);
    return (void *)block;
}
#else
int main(void)
{
    require_device();
    unsigned long block = (unsigned long)allocate();
#pragma omp target teams num_teams(1) thread_limit(1)
    free((void *)block);
    return pass();
}
#endif
