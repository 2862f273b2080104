/* A shared library that leaves work on an OpenACC queue.  */
#include <openacc.h>

#include "flag.h"

/* The second kernel starts only when the caller has raised *GATE.  */
void queue_work(int *gate, int *result)
{
#pragma acc parallel num_gangs(1) num_workers(1) deviceptr(gate) async(1)
    await_host(gate, 1);
#pragma acc parallel num_gangs(1) num_workers(1) deviceptr(result) async(1)
    *result = acc_on_device(acc_device_radeon) ? 42 : -1;
}
