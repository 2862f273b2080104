/* Ends in the way that its argument names.  */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma omp declare target
#ifdef EXIT_EARLY
__attribute__((constructor)) static void construct(void)
{
    puts("constructor");
    exit(5);
}
#endif

static int recurse(int depth)
{
    volatile char frame[1000];
    frame[0] = frame[999] = 1;
    int below = depth > 1 ? recurse(depth - 1) : 0;
    return below + frame[below % 2 * 999];
}

int main(int argc, char **argv)
{
    const char *ending = argc > 1 ? argv[1] : "";
    puts("main");
    if (strcmp(ending, "exit") == 0)
        exit(7);
    if (strcmp(ending, "abort") == 0)
        abort();
    if (strcmp(ending, "negative") == 0)
        return -3;
    if (strcmp(ending, "trap") == 0)
        __builtin_trap();
    if (strcmp(ending, "fault") == 0)
        *(volatile int *)0x7654321000 = 1;
    if (strcmp(ending, "heap") == 0) {
        void *volatile block = malloc(200 << 20);
        return block == NULL ? 9 : 0;
    }
    if (strcmp(ending, "stack") == 0)
        return recurse(1500 * argc) == 1500 * argc ? 0 : 9;
    return 0;
}
#pragma omp end declare target
