/* A library with a function of its own that has an OpenACC routine's name, and a program that calls
   it from inside the library.  */
#ifdef LIBRARY
__attribute__((noipa)) double acc_create(double first, long a, long b, long c, long d, long e,
                                         long f, long on_stack, double second)
{
    return first + a + b + c + d + e + f + on_stack + second;
}

__attribute__((noipa)) int acc_free(void)
{
    static int calls;
    return ++calls;
}

/* This is a tail call, so it returns straight to the program.  */
int counts(void)
{
    return acc_free();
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
    int is_linked = dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) != NULL;
    for (int load = 1; load <= 2; load++) {
        void *library = dlopen(argv[1], RTLD_NOW);
        CHECK(library);
        CHECK(((int (*)(void))dlsym(library, "accumulates"))());
        CHECK_EQ(((int (*)(void))dlsym(library, "counts"))(), is_linked ? load : 1);
        dlclose(library);
    }
    return pass();
}
#endif
