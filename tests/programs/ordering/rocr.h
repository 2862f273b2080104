/* Work of the program's own on the plugin's GPU, which makes the plugin's work late.  */
#ifndef ROCR_H
#define ROCR_H

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <pthread.h>

#include "device.h"

#define OK(call) CHECK_EQ(call, HSA_STATUS_SUCCESS)

static inline hsa_signal_t new_signal(void)
{
    hsa_signal_t signal;
    OK(hsa_signal_create(1, 0, NULL, &signal));
    return signal;
}

static inline void *complete_later(void *handle)
{
    usleep(200000);
    hsa_signal_store_screlease((hsa_signal_t){(uint64_t)handle}, 0);
    return NULL;
}

/* A signal that completes when the plugin has had time to do all that does not wait for it.  */
static inline hsa_signal_t late_signal(void)
{
    hsa_signal_t signal = new_signal();
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, complete_later, (void *)signal.handle), 0);
    pthread_detach(thread);
    return signal;
}

static inline hsa_agent_t owner_of(void *memory)
{
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    OK(hsa_amd_pointer_info(memory, &info, NULL, NULL, NULL));
    return info.agentOwner;
}

#endif
