/* Stands in for ROCr, and turns each memory fault into the event of a GPU that has been reset.
   dlsym finds all other functions in the real library, on which this one depends.  */
#include <dlfcn.h>
#include <hsa/hsa_ext_amd.h>

static hsa_amd_system_event_callback_t handler;

static hsa_status_t as_hang(const hsa_amd_event_t *fault, void *data)
{
    hsa_amd_event_t hang = *fault;
    hang.memory_fault.virtual_address = 0;
    hang.memory_fault.fault_reason_mask = HSA_AMD_MEMORY_FAULT_HANG;
    return handler(&hang, data);
}

hsa_status_t hsa_amd_register_system_event_handler(hsa_amd_system_event_callback_t callback,
                                                   void *data)
{
    __typeof__(hsa_amd_register_system_event_handler) *real
        = dlsym(dlopen("libhsa-runtime64.so.1", RTLD_NOW), __func__);
    handler = callback;
    return real(as_hang, data);
}
