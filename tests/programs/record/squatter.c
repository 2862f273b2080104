/* Takes the page at SQUAT_ADDRESS in each of the first SQUAT_COUNT processes that load this.  */
#include <fcntl.h>
#include <sys/mman.h>

#include "check.h"

static __attribute__((constructor)) void squat(void)
{
    int tally = open("processes", O_WRONLY | O_CREAT | O_APPEND, 0600);
    CHECK_EQ(write(tally, "x", 1), 1);
    if (lseek(tally, 0, SEEK_CUR) <= atol(getenv("SQUAT_COUNT")))
        mmap((void *)strtoul(getenv("SQUAT_ADDRESS"), NULL, 16), 4 * KIB, PROT_READ,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    close(tally);
}
