/* HIP libraries and GPU-aware MPI ask ROCr about the device pointers they are given.  */
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include "device.h"

int main(void)
{
    require_device();
    const size_t sizes[] = {1, 100, 4 * KIB, MIB, 64 * MIB};
    /* The second round gets cached blocks.  */
    for (int round = 0; round < 2; round++)
        for (int i = 0; i < LENGTH(sizes); i++) {
            char *block = omp_target_alloc(sizes[i], 0);
            hsa_amd_pointer_info_t info = {.size = sizeof info};
            CHECK_EQ(hsa_amd_pointer_info(block, &info, NULL, NULL, NULL), HSA_STATUS_SUCCESS);
            CHECK_EQ(info.type, HSA_EXT_POINTER_TYPE_HSA);
            CHECK_LE(info.agentBaseAddress, block);
            CHECK_LE(block + sizes[i], (char *)info.agentBaseAddress + info.sizeInBytes);

            hsa_device_type_t owner;
            CHECK_EQ(hsa_agent_get_info(info.agentOwner, HSA_AGENT_INFO_DEVICE, &owner), 0);
            CHECK_EQ(owner, HSA_DEVICE_TYPE_GPU);
            omp_target_free(block, 0);
        }
    return pass();
}
