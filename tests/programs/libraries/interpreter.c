/* Opens a library with RTLD_LOCAL, as Python does an extension, and has no libgomp itself.  */
#include "loading.h"

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 2);
    struct library library = {.path = argv[1], .name = "first_next", .first = 1000};
    open_library(&library);
    CHECK(dlsym(RTLD_DEFAULT, "GOMP_PLUGIN_error") == NULL);
    call_library(&library);
    call_library(&library);
    return pass();
}
