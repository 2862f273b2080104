/* The resources that the process holds, for finding leaks.  */
#ifndef USAGE_H
#define USAGE_H

#include <dirent.h>
#include <malloc.h>

#include "emulator.h"

struct usage {
    long vram, buffers, queues, events, heap, threads, files;
};

static inline long count_entries(const char *directory)
{
    DIR *listing = opendir(directory);
    CHECK(listing != NULL);
    long count = 0;
    while (readdir(listing) != NULL)
        count++;
    closedir(listing);
    return count;
}

static inline struct usage usage(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (struct usage){
        .vram = counter("vram_bytes"),
        .buffers = counter("live_buffers"),
        .queues = counter("live_queues"),
        .events = counter("live_events"),
        .heap = heap.uordblks + heap.hblkhd,
        .threads = count_entries("/proc/self/task"),
        .files = count_entries("/proc/self/fd"),
    };
}

/* HEAP_SLACK allows for malloc's caches, and for what libgomp and ROCr lose themselves.  */
static inline void check_no_growth(struct usage before, long heap_slack)
{
    struct usage after = usage();
    CHECK_LE(after.vram, before.vram);
    CHECK_LE(after.buffers, before.buffers);
    CHECK_LE(after.queues, before.queues);
    CHECK_LE(after.events, before.events);
    CHECK_LE(after.files, before.files);
    CHECK_LE(after.heap, before.heap + heap_slack);
    /* A thread that has been joined can stay listed for a moment.  */
    CHECK_LE(after.threads, before.threads + 8);
}

#endif
