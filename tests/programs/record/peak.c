/* Runs a command, and writes the largest resident size among its processes to a file, in MiB.  */
#include <sys/resource.h>
#include <sys/wait.h>

#include "check.h"

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[1], argv + 1);
        FAIL("cannot run %s", argv[1]);
    }
    int status;
    struct rusage usage;
    CHECK(wait4(child, &status, 0, &usage) == child && WIFEXITED(status));
    FILE *file = fopen("peak", "w");
    CHECK(file != NULL);
    fprintf(file, "%ld", usage.ru_maxrss / KIB);
    return WEXITSTATUS(status);
}
