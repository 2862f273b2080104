/* Loads a library by a relative path, leaves the directory, and then runs the library's main.  */
#include <dlfcn.h>
#include <unistd.h>

#include "check.h"

int main(int argc, char **argv)
{
    CHECK_EQ(symlink(argv[1], "library.so"), 0);
    void *library = dlopen("./library.so", RTLD_NOW);
    CHECK(library);
    CHECK_EQ(chdir("/"), 0);
    int (*run)(int, char **) = dlsym(library, "main");
    return run(1, argv);
}
