/* Each region prints one piece, so none can overwrite another.  */
#include "device.h"

static void say(int is_last)
{
#pragma omp target
    {
        assert_on_device();
        if (is_last > 1)
            exit(1);
        write(1, is_last ? "second\n" : "first\n", 6 + is_last);
    }
}

int main(int argc, char **argv)
{
    say(0);
    say(argc);
    return pass();
}
