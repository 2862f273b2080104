/* Measures the steps of the application that is linked with it, or checks their result.  */
#include "application.h"
#include "device.h"

static void step_case(long unused)
{
    measure(time_step, set_up());
}

/* This needs a device that runs kernels.  */
static void check_case(long steps)
{
    const double tolerance = 1e-5;
    set_up();
    time_batch(time_step, steps);
    double error = error_after(steps);
    if (!(error < tolerance))
        fail("the result is wrong by %g", error);
    report("error", error);
}

int main(int argc, char **argv)
{
    static const struct benchmark_case cases[] = {
        {"step", step_case},
        {"check", check_case},
    };
    require_device();
    run_case(cases, COUNT(cases), argc, argv);
}
