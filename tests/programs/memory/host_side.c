/* Copies whose host side is read-only, a file, device memory, or not there at all.
   Arguments: the case and the way to copy; for a copy that is to fail, also the kind of address
   and the size.  */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "device.h"

enum { PAGE = 4096, ROWS = 8, LARGEST = MIB };
static const size_t sizes[] = {4 * ROWS, PAGE, 256 * KIB, LARGEST};

static const char *way;
#define WAY(name) (strcmp(way, name) == 0)

static char pattern[LARGEST], result[LARGEST];

static char *allocate(size_t size)
{
#ifdef _OPENACC
    return acc_malloc(size);
#else
    return omp_target_alloc(size, 0);
#endif
}

/* Copies SIZE bytes, a multiple of 4 * ROWS, which as a rectangle are every other row of DEVICE.  */
static void copy(char *device, char *host, size_t size, int to_host)
{
#ifdef _OPENACC
    int queue = WAY("queued") ? 1 : acc_async_sync;
    if (to_host)
        acc_memcpy_from_device_async(host, device, size, queue);
    else
        acc_memcpy_to_device_async(device, host, size, queue);
    acc_wait_all();
#else
    size_t width = size / ROWS, zero[] = {0, 0}, volume[] = {ROWS, width}, wide[] = {ROWS, 2 * width};
    int status;
    if (WAY("rectangle") && to_host)
        status = omp_target_memcpy_rect(host, device, 1, 2, volume, zero, zero, volume, wide, HOST, 0);
    else if (WAY("rectangle"))
        status = omp_target_memcpy_rect(device, host, 1, 2, volume, zero, zero, wide, volume, 0, HOST);
    else if (to_host)
        status = omp_target_memcpy(host, device, size, 0, 0, HOST, 0);
    else
        status = omp_target_memcpy(device, host, size, 0, 0, 0, HOST);
    if (status != 0)
        exit(1);
#endif
}

static void upload(char *device, char *host, size_t size)
{
    copy(device, host, size, 0);
}

static void download(char *host, char *device, size_t size)
{
    copy(device, host, size, 1);
}

/* Pages that hold the pattern.  */
static char *pages(size_t size)
{
    size = (size + PAGE - 1) / PAGE * PAGE;
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    return memcpy(start, pattern, size);
}

static char *read_only(char *start, size_t size)
{
    CHECK_EQ(mprotect(start, size, PROT_READ), 0);
    return start;
}

static void round_trip(char *block, char *host, size_t size)
{
    upload(block, host, size);
    download(host, block, size);
    download(memset(result, 0, size), block, size);
    CHECK_EQ(memcmp(result, pattern, size), 0);
}

static void unchanged(char *block, size_t size)
{
    static char variable[LARGEST] __attribute__((aligned(PAGE)));
    size_t whole = (size + PAGE - 1) / PAGE * PAGE;
    char *places[] = {pages(size), aligned_alloc(PAGE, whole), variable};
    for (int i = 0; i < LENGTH(places); i++) {
        /* It has been a good target before.  */
        round_trip(block, memcpy(places[i], pattern, size), size);
        round_trip(block, read_only(places[i], whole), size);
        CHECK_EQ(mprotect(places[i], whole, PROT_READ | PROT_WRITE), 0);
    }
    /* What changes lies in the writable part.  */
    if (size > PAGE) {
        char *host = read_only(pages(size), PAGE);
        memset(host + PAGE, 0, size - PAGE);
        download(host, block, size);
        CHECK_EQ(memcmp(host, pattern, size), 0);
    }
}

static void device_pointer(char *block, size_t size)
{
    char *first = allocate(size), *second = allocate(size);
    const char *chosen = way;
    way = "plain";
    upload(first, pattern, size);
    way = chosen;
    upload(block, first, size);
    download(second, block, size);
    way = "plain";
    download(memset(result, 0, size), second, size);
    way = chosen;
    CHECK_EQ(memcmp(result, pattern, size), 0);
}

static void mapped_file(char *block, size_t size)
{
    const struct timespec long_ago[] = {{1000, 0}, {1000, 0}};
    int file = open("data", O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK_EQ(write(file, pattern, size), size);
    CHECK_EQ(futimens(file, long_ago), 0);
    upload(block, mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), size);
    download(memset(result, 0, size), block, size);
    CHECK_EQ(memcmp(result, pattern, size), 0);
    struct stat status;
    CHECK_EQ(fstat(file, &status), 0);
    CHECK_EQ(status.st_mtime, 1000);
}

/* SIZE bytes that cannot all be used.  */
static char *bad_address(const char *kind, size_t size)
{
    if (strcmp(kind, "wild") == 0)
        return (char *)64;
    if (strcmp(kind, "overrun") == 0) {
        /* A large copy runs over the closed page, into memory that is open again.  */
        char *start = mmap(NULL, 2 * LARGEST, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK_EQ(mprotect(start + LARGEST, PAGE, PROT_NONE), 0);
        return start + LARGEST - size / 2;
    }
    if (strcmp(kind, "truncated") == 0)
        return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, open("empty", O_RDWR | O_CREAT, 0600), 0);
    CHECK_EQ(strcmp(kind, "read-only"), 0);
    char *host = pages(size);
    host[size - 1] ^= 1;
    return read_only(host, size);
}

static void on_signal(int signal)
{
    FAIL("the program's handler got signal %d", signal);
}

int main(int argc, char **argv)
{
    require_device();
    way = argv[2];
    for (size_t i = 0; i < LARGEST; i++)
        pattern[i] = i * 2654435761u >> 13;
    char *block = allocate(2 * LARGEST);
    upload(block, pattern, LARGEST);
    /* As run times do, after the plugin has started.  */
    CHECK(signal(SIGSEGV, on_signal) == SIG_DFL && signal(SIGBUS, on_signal) == SIG_DFL);

    if (argc > 3) {
        size_t size = atol(argv[4]);
        upload(block, pattern, size);
        char *bad = bad_address(argv[3], size);
        if (CASE("from"))
            upload(block, bad, size);
        else if (CASE("to"))
            download(bad, block, size);
        else
            upload(bad, pattern, size);
        FAIL("the copy succeeded");
    }
    for (int i = 0; i < LENGTH(sizes); i++)
        if (CASE("unchanged"))
            unchanged(block, sizes[i]);
        else if (CASE("device-pointer"))
            device_pointer(block, sizes[i]);
        else if (CASE("file"))
            mapped_file(block, sizes[i]);
        else
            FAIL("no such case");
    return pass();
}
