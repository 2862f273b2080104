/* Many cycles of dlopen and dlclose, or of acc_init and acc_shutdown, leak nothing.  */
#include "device.h"
#include "loading.h"
#include "usage.h"

enum { WARM_UP = 5, FOREIGN_LEAK_PER_CYCLE = 256 };

static void library_cycle(const char *path)
{
    struct library library = {.path = path, .name = "first_next", .first = 1000};
    open_library(&library);
    call_library(&library);
    close_library(&library);
}

static void device_cycle(void)
{
    acc_init(acc_device_radeon);
    int on_device = 0;
#pragma acc parallel num_gangs(1) num_workers(1) copyout(on_device) async(1)
    on_device = acc_on_device(acc_device_radeon);
    acc_wait(1);
    CHECK(on_device);
    acc_shutdown(acc_device_radeon);
}

int main(int argc, char **argv)
{
    CHECK(argc >= 3);
    int cycles = atoi(argv[2]);
    struct usage before = {0};
    for (int cycle = -WARM_UP; cycle < cycles; cycle++) {
        if (cycle == 0)
            before = usage();
        if (CASE("dlopen"))
            library_cycle(argv[3]);
        else
            device_cycle();
    }
    check_no_growth(before, 64 * KIB + cycles * FOREIGN_LEAK_PER_CYCLE);
    return pass();
}
