/* The time from the start of a process to the end of its first region.  */
#include "device.h"

/* Starts afresh, so that the time of whatever launched this program is left out.  */
static void start_case(long unused)
{
    char nanoseconds[32];
    snprintf(nanoseconds, sizeof nanoseconds, "%.0f", now() * 1e9);
    execl("/proc/self/exe", "start", "started-at", nanoseconds, (char *) NULL);
    fail("cannot start again: %m");
}

static void started_at_case(long nanoseconds)
{
    require_device();
    report("seconds", now() - nanoseconds * 1e-9);
    report("calls", driver_calls());
}

int main(int argc, char **argv)
{
    static const struct benchmark_case cases[] = {
        {"start", start_case},
        {"started-at", started_at_case},
    };
    run_case(cases, COUNT(cases), argc, argv);
}
