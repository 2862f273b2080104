/* Arguments, the heap, more output than the console ring holds, and a status.  */
#include <stdio.h>
#include <stdlib.h>

#pragma omp declare target
enum { BYTES = 4 << 20, LINES = 1100 };

__attribute__((constructor)) static void construct(void)
{
    puts("constructor");
}

__attribute__((destructor)) static void destruct(void)
{
    puts("destructor");
}

int main(int argc, char **argv)
{
    if (argv[argc] != NULL)
        return 1;
    for (int i = 0; i < argc; i++)
        printf("[%s]\n", argv[i]);

    volatile char *block = malloc(BYTES);
    if (block == NULL)
        return 2;
    for (int i = 0; i < BYTES; i += 4096)
        block[i] = i / 4096 % 100;
    for (int i = 0; i < BYTES; i += 4096)
        if (block[i] != i / 4096 % 100)
            return 3;

    for (int line = 0; line < LINES; line++)
        printf("line %d\n", line);
    return 42;
}
#pragma omp end declare target
