/* Stands in for ROCr, in which the second GPU has no memory or, if ERROR is 1, cannot list it.
   dlsym finds all other functions in the real library, on which this one depends.  */
#include <dlfcn.h>
#include <hsa/hsa_ext_amd.h>

/* The CPU is node 0.  */
enum { SECOND_GPU = 2 };

hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t agent, hsa_status_t (*visit)(hsa_amd_memory_pool_t, void *), void *data)
{
    uint32_t node = 0;
    hsa_agent_get_info(agent, HSA_AGENT_INFO_NODE, &node);
    if (node == SECOND_GPU)
        return ERROR ? HSA_STATUS_ERROR_INVALID_AGENT : HSA_STATUS_SUCCESS;
    __typeof__(hsa_amd_agent_iterate_memory_pools) *real
        = dlsym(dlopen("libhsa-runtime64.so.1", RTLD_NOW), __func__);
    return real(agent, visit, data);
}
