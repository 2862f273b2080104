/* The OpenACC profiling events that come from the plugin.  */
#include <acc_prof.h>

#include "device.h"

static const void *block;
static int allocations, frees, starts, ends;

static void observe(acc_prof_info *profile, acc_event_info *event, acc_api_info *api)
{
    CHECK_EQ(profile->event_type, event->event_type);
    CHECK_EQ(profile->device_type, acc_device_radeon);
    CHECK_EQ(api->device_api, acc_device_api_other);
    if (event->event_type == acc_ev_alloc) {
        if (event->data_event.bytes == 1234)
            block = event->data_event.device_ptr;
        allocations++;
    } else if (event->event_type == acc_ev_free) {
        frees += event->data_event.device_ptr == block;
    } else {
        CHECK(strstr(event->launch_event.kernel_name, "observed") != NULL);
        CHECK_EQ(event->launch_event.num_gangs, 3);
        CHECK_EQ(event->launch_event.num_workers, 2);
        CHECK_EQ(event->launch_event.vector_length, 64);
        if (event->event_type == acc_ev_enqueue_launch_start)
            CHECK_EQ(starts++, ends);
        else
            CHECK_EQ(++ends, starts);
    }
}

static void observed(int queue)
{
    static int data[100];
#pragma acc parallel loop gang worker num_gangs(3) num_workers(2) copyout(data) async(queue)
    for (int i = 0; i < LENGTH(data); i++)
        data[i] = i;
    acc_wait_all();
}

int main(void)
{
    require_device();
    const acc_event_t events[] = {acc_ev_alloc, acc_ev_free, acc_ev_enqueue_launch_start,
                                  acc_ev_enqueue_launch_end};
    for (int i = 0; i < LENGTH(events); i++)
        acc_prof_register(events[i], observe, acc_reg);

    void *allocated = acc_malloc(1234);
    CHECK(allocated == block);
    acc_free(allocated);
    CHECK_EQ(frees, 1);

    observed(acc_async_sync);
    observed(1);
    CHECK_EQ(ends, 2);
    CHECK_LE(3, allocations);
    return pass();
}
