/* Stands in for HIP.  It numbers two GPUs in the opposite order to ROCr, as HIP_VISIBLE_DEVICES
   can, and a stream or context is the address of its device's record.  */
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <stdio.h>

#include "fake_hip.h"

enum { INVALID_DEVICE = 101 };

static struct hip_device devices[2] = {{.ordinal = 0}, {.ordinal = 1}};
static __thread int current;

struct search {
    unsigned wanted;
    int ordinal;
};

static hsa_status_t visit(hsa_agent_t agent, void *data)
{
    struct search *search = data;
    hsa_device_type_t type;
    unsigned address = 0;
    hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type);
    if (type != HSA_DEVICE_TYPE_GPU)
        return HSA_STATUS_SUCCESS;
    search->ordinal--;
    hsa_agent_get_info(agent, (hsa_agent_info_t)HSA_AMD_AGENT_INFO_BDFID, &address);
    return address == search->wanted ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

int hipDeviceGetByPCIBusId(int *ordinal, const char *text)
{
    unsigned bus, device, function;
    if (sscanf(text, "%*x:%x:%x.%x", &bus, &device, &function) != 3)
        return INVALID_DEVICE;
    struct search search = {bus << 8 | device << 3 | function, 2};
    if (hsa_iterate_agents(visit, &search) != HSA_STATUS_INFO_BREAK)
        return INVALID_DEVICE;
    *ordinal = search.ordinal;
    return 0;
}

int hipGetDevice(int *ordinal)
{
    *ordinal = current;
    return 0;
}

int hipSetDevice(int ordinal)
{
    current = ordinal;
    return 0;
}

int hipCtxGetCurrent(struct hip_device **context)
{
    *context = &devices[current];
    return 0;
}

int hipStreamCreate(struct hip_device **stream)
{
    *stream = &devices[current];
    devices[current].streams++;
    return 0;
}

int hipStreamSynchronize(struct hip_device *stream)
{
    stream->waits++;
    return 0;
}

int hipStreamDestroy(struct hip_device *stream)
{
    stream->streams--;
    return 0;
}

int hipGetLastError(void)
{
    return 0;
}
