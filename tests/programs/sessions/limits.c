/* libgomp 17's questions about a device.  The argument is the text of its file `numa_node`.  */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

int omp_get_num_teams(void), omp_get_num_threads(void);
int stand_in_numa_node(int), stand_in_teams_dim(int, int), stand_in_threads_dim(int, int);

static const char *numa_node;

/* The emulated GPU is not on the bus, so its file comes from here.  */
int open64(const char *path, int flags, int mode)
{
    int (*real)(const char *, int, int) = dlsym(RTLD_NEXT, "open64");
    if (strcmp(path, "/sys/bus/pci/devices/0000:01:00.0/numa_node") != 0)
        return real(path, flags, mode);
    if (numa_node == NULL)
        return real("", flags, mode);
    int file = memfd_create("numa_node", 0);
    dprintf(file, "%s\n", numa_node);
    lseek(file, 0, SEEK_SET);
    return file;
}

int main(int argc, char **argv)
{
    numa_node = argv[1];
    printf("node %d\n", stand_in_numa_node(0));
    for (int dim = 1; dim < 13; dim++)
        CHECK(stand_in_teams_dim(0, dim) == 1 && stand_in_threads_dim(0, dim) == 1);

    /* The bound on threads can be reached, and not passed.  */
    int size[2] = {0, 0};
#pragma omp target teams num_teams(1000) thread_limit(64) map(size)
#pragma omp parallel
    {
#pragma omp atomic write
        size[0] = omp_get_num_teams();
#pragma omp atomic write
        size[1] = omp_get_num_threads();
    }
    CHECK(size[0] == 1000 && stand_in_teams_dim(0, 0) >= size[0]);
    CHECK_EQ(stand_in_threads_dim(0, 0), size[1]);
    return pass();
}
