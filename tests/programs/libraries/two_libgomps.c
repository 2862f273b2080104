/* Linked with a static libgomp, opens a library that brings the shared one.  */
#include "device.h"
#include "loading.h"

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 2);
    require_device();
    struct library library = {.path = argv[1], .name = "first_next", .first = 1000};
    open_library(&library);
    for (int round = 0; round < 3; round++) {
        call_library(&library);
        require_device();
    }
    return pass();
}
