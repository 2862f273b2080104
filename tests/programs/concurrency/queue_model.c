/* Random work on several async queues against the same work done in sequence on the host.

   A buffer belongs to the queue that last used it, and another queue waits for that one first.
   So the program has no race, and every correct schedule gives the model's result.  */
#include "device.h"

enum { QUEUES = 5, BUFFERS = 6, STEPS = 300, SHORT = 16, LONG = 3000 };

static struct buffer {
    unsigned *device, host[LONG], device_model[LONG], host_model[LONG];
    int queue;
} buffers[BUFFERS];

static unsigned seed;

static int below(int limit)
{
    return rand_r(&seed) % limit;
}

static struct buffer *claim(int queue)
{
    struct buffer *buffer = &buffers[below(BUFFERS)];
    acc_wait_async(buffer->queue, queue);
    buffer->queue = queue;
    return buffer;
}

static void mix(struct buffer *target, struct buffer *source, unsigned salt, int queue)
{
    unsigned *to = target->device, *from = source->device;
#pragma acc parallel loop num_gangs(2) num_workers(1) deviceptr(to, from) async(queue)
    for (int i = 0; i < SHORT; i++)
        to[i] = 3 * to[i] + from[i] + salt;
    for (int i = 0; i < SHORT; i++)
        target->device_model[i] = 3 * target->device_model[i] + source->device_model[i] + salt;
}

static void upload(struct buffer *target, struct buffer *source, size_t size, int queue)
{
    acc_memcpy_to_device_async(target->device, source->host, size, queue);
    memcpy(target->device_model, source->host_model, size);
}

static void download(struct buffer *target, struct buffer *source, size_t size, int queue)
{
    acc_memcpy_from_device_async(target->host, source->device, size, queue);
    memcpy(target->host_model, source->device_model, size);
}

static void inspect(struct buffer *buffer, int step)
{
    if (below(2))
        acc_wait(buffer->queue);
    else
        while (!acc_async_test(buffer->queue))
            usleep(50);
    if (memcmp(buffer->host, buffer->host_model, sizeof buffer->host) != 0)
        FAIL("buffer %td differs from the model at step %d", buffer - buffers, step);
}

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 2);
    seed = atoi(argv[1]);
    require_device();
    for (struct buffer *buffer = buffers; buffer < buffers + BUFFERS; buffer++) {
        for (int i = 0; i < LONG; i++)
            buffer->host[i] = buffer->host_model[i] = rand_r(&seed);
        buffer->device = acc_malloc(sizeof buffer->host);
        upload(buffer, buffer, sizeof buffer->host, buffer->queue);
    }

    for (int step = 0; step < STEPS; step++) {
        int queue = below(QUEUES), action = below(16);
        struct buffer *target = claim(queue), *source = claim(queue);
        size_t size = (below(2) ? SHORT : LONG) * sizeof(unsigned);
        if (action < 7)
            mix(target, source, step, queue);
        else if (action < 10)
            upload(target, source, size, queue);
        else if (action < 14)
            download(target, source, size, queue);
        else if (action < 15)
            acc_wait_all_async(queue);
        else
            inspect(target, step);
    }

    for (struct buffer *buffer = buffers; buffer < buffers + BUFFERS; buffer++) {
        inspect(buffer, STEPS);
        download(buffer, buffer, sizeof buffer->host, buffer->queue);
        inspect(buffer, STEPS + 1);
    }
    return pass();
}
