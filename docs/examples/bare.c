/* A program that runs wholly on the GPU, under gcn-run.

   Debian has no C front end for amdgcn, so `main` is compiled as offload code. */

#include <stdio.h>

int main(int argc, char **argv)
{
    printf("Hello from main() on the GPU, with %d arguments:\n", argc - 1);
    for (int i = 1; i < argc; i++)
        printf("  %s\n", argv[i]);
    return 0;
}
#pragma omp declare target(main)
