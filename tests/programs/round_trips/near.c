/* Pinned memory, which comes from where consoles and staging buffers do, belongs to the CPU whose
   position among the CPUs is the argument.  */
#include <hsa/hsa_ext_amd.h>

#include "device.h"

static hsa_agent_t cpus[2];
static int count;

static hsa_status_t note_cpu(hsa_agent_t agent, void *unused)
{
    hsa_device_type_t type;
    hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type);
    if (type == HSA_DEVICE_TYPE_CPU && count < LENGTH(cpus))
        cpus[count++] = agent;
    return HSA_STATUS_SUCCESS;
}

int main(int argc, char **argv)
{
    require_device();
    hsa_iterate_agents(note_cpu, NULL);
    CHECK_EQ(count, 2);
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    void *pinned = omp_alloc(KIB, ompx_gnu_pinned_mem_alloc);
    CHECK_EQ(hsa_amd_pointer_info(pinned, &info, NULL, NULL, NULL), HSA_STATUS_SUCCESS);
    CHECK_EQ(info.agentOwner.handle, cpus[atoi(argv[1])].handle);
    return pass();
}
