/* The executable, a linked library and two opened ones keep their own device state.  */
#include "device.h"
#include "loading.h"

#define NAME own_next
#define FIRST 0
#include "library.c"

int linked_next(void);

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 3);
    struct library libraries[] = {
        {.path = argv[1], .name = "first_next", .first = 1000},
        {.path = argv[2], .name = "second_next", .first = 2000},
    };
    /* One image is registered before the device is initialised, the other after.  */
    open_library(&libraries[0]);
    require_device();

    int own = 0, linked = 3000;
    unsigned seed = 1;
    for (int step = 0; step < 100; step++) {
        struct library *library = &libraries[rand_r(&seed) % 2];
        int action = rand_r(&seed) % 6;
        if (action == 0)
            CHECK_EQ(own_next(), own++);
        else if (action == 1)
            CHECK_EQ(linked_next(), linked++);
        else if (library->handle == NULL)
            open_library(library);
        else if (action == 2)
            close_library(library);
        else
            call_library(library);
    }
    return pass();
}
