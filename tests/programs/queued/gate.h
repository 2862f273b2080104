/* Holds an OpenACC queue back, so that all which is queued behind the gate happens late.  */
#ifndef GATE_H
#define GATE_H

#include "device.h"
#include "flag.h"

static int *gate;

static inline void close_gate(int queue)
{
    int closed = 0;
    if (gate == NULL)
        gate = acc_malloc(sizeof *gate);
    acc_memcpy_to_device(gate, &closed, sizeof closed);
    int *flag = gate;
#pragma acc serial deviceptr(flag) async(queue)
    if (!await_host(flag, 1))
        __builtin_trap();
}

static inline void open_gate(void)
{
    int open = 1;
    acc_memcpy_to_device(gate, &open, sizeof open);
    acc_wait_all();
}

#endif
