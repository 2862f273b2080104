/* The program uses ROCr itself, as HIP would, before, between and after libgomp's uses.  */
#include <hsa/hsa.h>

#include "device.h"

static hsa_status_t find_gpu(hsa_agent_t agent, void *found)
{
    hsa_device_type_t type;
    CHECK_EQ(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type), HSA_STATUS_SUCCESS);
    *(hsa_agent_t *)found = agent;
    return type == HSA_DEVICE_TYPE_GPU ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

static void use_rocr(void)
{
    hsa_agent_t gpu;
    hsa_queue_t *queue;
    CHECK_EQ(hsa_iterate_agents(find_gpu, &gpu), HSA_STATUS_INFO_BREAK);
    CHECK_EQ(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue), 0);
    CHECK_EQ(hsa_queue_destroy(queue), HSA_STATUS_SUCCESS);
}

static void use_rocr_last(void)
{
    use_rocr();
    CHECK_EQ(hsa_shut_down(), HSA_STATUS_SUCCESS);
    pass();
}

int main(int argc, char **argv)
{
    if (CASE("libgomp-first"))
        require_device();
    CHECK_EQ(hsa_init(), HSA_STATUS_SUCCESS);
    /* When it is registered first, it runs after libgomp has finalised the device.  */
    atexit(use_rocr_last);
    require_device();
    use_rocr();

    CHECK_EQ(hsa_shut_down(), HSA_STATUS_SUCCESS);
    require_device();
    CHECK_EQ(hsa_init(), HSA_STATUS_SUCCESS);

    acc_shutdown(acc_device_radeon);
    use_rocr();
    acc_init(acc_device_radeon);
    require_device();
    return 0;
}
