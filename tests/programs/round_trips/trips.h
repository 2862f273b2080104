/* Counts round trips on the emulator, which must have a latency far above the host's own work.  */
#ifndef TRIPS_H
#define TRIPS_H

#include "device.h"
#include "emulator.h"

/* A busy machine can only add round trips, so the fewest of several tries is the true number.  */
static inline void expect_trips(const char *name, void (*operation)(void), long usual, long engines)
{
    const char *mode = getenv("GCN_COPY");
    long most = mode && strcmp(mode, "engines") == 0 ? engines : usual, trips;
    operation();
    for (int tries = 0; tries < 40; tries++) {
        long before = counter("round_trips");
        operation();
        trips = counter("round_trips") - before;
        if (trips <= most)
            return;
    }
    FAIL("%s takes %ld round trips, and not %ld", name, trips, most);
}

static inline long transfers(void)
{
    return counter("blits") + counter("sdma_transfers");
}

#endif
