/* A library with a function of its own that has an OpenACC routine's name, and a program that calls
   it from inside the library.  */
#ifdef LIBRARY
__attribute__((noipa)) double acc_create(double first, long a, long b, long c, long d, long e,
                                         long f, long on_stack, double second)
{
    return first + a + b + c + d + e + f + on_stack + second;
}

int accumulates(void)
{
    return acc_create(0.5, 1, 2, 3, 4, 5, 6, 7, 0.25) == 28.75;
}
#else
#include <dlfcn.h>

#include "check.h"

int main(int argc, char **argv)
{
    void *library = dlopen(argv[1], RTLD_NOW);
    CHECK(library);
    CHECK(((int (*)(void))dlsym(library, "accumulates"))());
    return pass();
}
#endif
