/* Device code calls exit or abort (second argument) in some situation (first argument).  */
#include "device.h"

#pragma omp declare target
int never;

#ifdef IN_CONSTRUCTOR
__attribute__((constructor)) static void construct(void)
{
    if (!omp_is_initial_device()) {
        printf("device output\n");
        exit(7);
    }
}
#endif
#pragma omp end declare target

static int go_on(void)
{
    return !__atomic_load_n(&never, __ATOMIC_SEQ_CST);
}

/* GCC miscompiles a region that it knows to have no end, so it must not know.  */
static void end(int aborts)
{
    assert_on_device();
    printf("device output\n");
    if (go_on())
        aborts ? abort() : exit(7);
}

static void doomed_alone(int aborts)
{
#pragma omp target teams num_teams(1) thread_limit(1)
    end(aborts);
}

static void doomed_among_idlers(int aborts)
{
#pragma omp target
    end(aborts);
}

static void doomed_among_spinners(int aborts)
{
#pragma omp target teams num_teams(2) thread_limit(3)
#pragma omp parallel
    {
        if (omp_get_team_num() == 0 && omp_get_thread_num() == 1)
            end(aborts);
        while (go_on())
            continue;
    }
}

static void doomed_among_printers(int aborts)
{
#pragma omp target teams num_teams(4) thread_limit(1)
    for (int line = 0; go_on(); line++) {
        if (omp_get_team_num() == 0 && line == 20)
            end(aborts);
        write(STDOUT_FILENO, "chatter\n", 8);
    }
}

static void doomed_nowait(int aborts)
{
#pragma omp parallel num_threads(1)
    {
#pragma omp target teams num_teams(1) thread_limit(1) nowait
        end(aborts);
    }
}

int main(int argc, char **argv)
{
    printf("host output\n");
    require_device();
    int aborts = argc > 2 && strcmp(argv[2], "abort") == 0;
    if (CASE("alone"))
        doomed_alone(aborts);
    else if (CASE("among_idlers"))
        doomed_among_idlers(aborts);
    else if (CASE("among_spinners"))
        doomed_among_spinners(aborts);
    else if (CASE("among_printers"))
        doomed_among_printers(aborts);
    else if (CASE("nowait"))
        doomed_nowait(aborts);
    FAIL("the program went on");
}
