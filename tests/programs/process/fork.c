/* A child does what the argument says, while its parent goes on using the device.  */
#include <sys/wait.h>

#include "device.h"

static void use_queue(void)
{
    static int *block;
    if (block == NULL) {
        acc_set_device_num(0, acc_device_radeon);
        block = acc_malloc(sizeof *block);
    }
    int sent = getpid(), received = 0;
    acc_memcpy_to_device_async(block, &sent, sizeof sent, 1);
    acc_memcpy_from_device_async(&received, block, sizeof received, 1);
    acc_wait(1);
    CHECK_EQ(received, sent);
}

static void use_device(void)
{
    require_device();
    use_queue();
}

int main(int argc, char **argv)
{
    if (CASE("no-fork")) {
        use_device();
        return 0;
    }
    if (!CASE("before-use"))
        use_device();

    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        if (CASE("exec"))
            execl(argv[0], argv[0], "no-fork", NULL);
        else if (CASE("before-use") || CASE("offload"))
            use_device();
        else if (CASE("offload-async"))
            use_queue();
        exit(CASE("exec") ? 98 : 0);
    }

    use_device();
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK(WIFEXITED(status));
    printf("child status %d\n", WEXITSTATUS(status));
    use_device();
    return pass();
}
