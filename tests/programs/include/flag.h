/* Flags in device memory, by which kernels wait for each other or for the host.  */
#ifndef FLAG_H
#define FLAG_H

/* Seconds' worth on any device.  A count, unlike a clock, stretches on a busy machine.  */
#define PATIENCE 50000000L

/* Whether *FLAG reached VALUE before patience ran out.  */
#ifdef _OPENACC
#pragma acc routine seq
#endif
static inline int await_flag(int *flag, int value)
{
    for (long tries = 0; tries < PATIENCE; tries++)
        if (__atomic_load_n(flag, __ATOMIC_SEQ_CST) >= value)
            return 1;
    return 0;
}

/* The same, with time for the host to do a lot before it raises the flag.  */
#ifdef _OPENACC
#pragma acc routine seq
#endif
static inline int await_host(int *flag, int value)
{
    for (int round = 0; round < 30; round++)
        if (await_flag(flag, value))
            return 1;
    return 0;
}

/* Whether PARTIES kernels, this one among them, were running at the same time.  */
#ifdef _OPENACC
#pragma acc routine seq
#endif
static inline int meet(int *arrivals, int parties)
{
    __atomic_fetch_add(arrivals, 1, __ATOMIC_SEQ_CST);
    return await_flag(arrivals, parties);
}

#endif
