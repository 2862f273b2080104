/* Kernels that fault, trap or run an illegal instruction.  */
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"
#include "flag.h"

enum { BLOCK = 64 * MIB, PAGE = 4 * KIB };

static void scribble(char *address)
{
    printf("page %#lx\n", (uintptr_t)address / PAGE * PAGE);
#pragma omp target teams num_teams(3) thread_limit(5) is_device_ptr(address)
#pragma omp parallel
    if (omp_get_team_num() == 1 && omp_get_thread_num() == 0) {
        assert_on_device();
        printf("device output\n");
        *address = 1;
    }
}

/* Host memory at OFFSET from a new block: a page of ours, unless one is there already.  */
static char *host_page_beside_block(size_t size, long offset)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    for (int attempt = 0; attempt < 8; attempt++) {
        char *page = (char *)omp_target_alloc(size, 0) + offset;
        mmap(page, PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);
        if (write(ends[1], page, 1) == 1)
            return page;
    }
    FAIL("no block has readable memory beside it");
}

static void give_up(void)
{
#pragma omp target teams num_teams(3) thread_limit(5)
    if (omp_get_team_num() == 1) {
        printf("device output\n");
        __builtin_trap();
    }
}

static void run_garbage(void)
{
    /* A scalar instruction whose opcode no GPU assigns.  */
    const uint32_t words[] = {0xbfff0000, 0xbfff0000};
    void *code = omp_target_alloc(sizeof words, 0);
    to_device(0, code, words, sizeof words);
#pragma omp target teams num_teams(3) thread_limit(5) is_device_ptr(code)
    if (omp_get_team_num() == 1) {
        printf("device output\n");
        ((void (*)(void))code)();
    }
}

static void bystander(int *flag)
{
#pragma omp target nowait is_device_ptr(flag)
    meet(flag, 3);
}

static void culprit(int *flag, char *address)
{
#pragma omp target nowait is_device_ptr(flag, address)
    *address = meet(flag, 2);
}

/* Like HIP's handler, this one declines the event and leaves it to the others.  */
static hsa_status_t decline(const hsa_amd_event_t *event, void *data)
{
    return HSA_STATUS_ERROR;
}

/* This one claims the event, after which ROCr does not end the process.  */
static hsa_status_t swallow(const hsa_amd_event_t *event, void *data)
{
    return HSA_STATUS_SUCCESS;
}

static void register_rival(const char *kind)
{
    CHECK_EQ(hsa_init(), HSA_STATUS_SUCCESS);
    hsa_amd_register_system_event_handler(strcmp(kind, "swallow") ? decline : swallow, NULL);
}

int main(int argc, char **argv)
{
    if (CASE("rival-first"))
        register_rival(argv[2]);
    printf("host output\n");
    require_device();
    if (CASE("rival-last"))
        register_rival(argv[2]);

    char *host = (char *)malloc(BLOCK) + BLOCK / 2, *block = omp_target_alloc(BLOCK, 0);
    if (CASE("host") || CASE("rival-first") || CASE("rival-last")) {
        scribble(host);
    } else if (CASE("freed")) {
        omp_target_free(block, 0);
        scribble(block + BLOCK / 2);
    } else if (CASE("overrun")) {
        scribble(block + BLOCK + 8);
    } else if (CASE("underrun")) {
        scribble(host_page_beside_block(BLOCK, -PAGE) + PAGE - 8);
    } else if (CASE("far-underrun")) {
        scribble(host_page_beside_block(BLOCK, -2 * PAGE));
    } else if (CASE("index")) {
        scribble((char *)NULL + MIB);
    } else if (CASE("far-overrun")) {
        /* ROCr rounds the size up, and the device can reach all of that.  */
        scribble(host_page_beside_block(BLOCK + PAGE, BLOCK + 2 * MIB));
    } else if (CASE("trap")) {
        give_up();
    } else if (CASE("illegal")) {
        run_garbage();
    } else if (CASE("several")) {
        to_device(0, block, &(int){0}, sizeof(int));
#pragma omp parallel num_threads(1)
        {
            bystander((int *)block);
            culprit((int *)block, host);
        }
    }
    FAIL("the program went on");
}
