/* Stands in for another vendor's plugin: two devices, whose memory holds each byte inverted, so
   that a copy that goes around the plugin shows.  It runs no code.  */
#include <stdbool.h>
#include <stdlib.h>

#include "check.h"

unsigned GOMP_OFFLOAD_version(void) { return INTERFACE; }
const char *GOMP_OFFLOAD_get_name(void) { return "nvptx"; }
int GOMP_OFFLOAD_get_type(void) { return 5; }
unsigned GOMP_OFFLOAD_get_caps(void) { return 4; }
int GOMP_OFFLOAD_get_num_devices(void) { return 2; }
bool GOMP_OFFLOAD_init_device(int device) { return true; }
bool GOMP_OFFLOAD_fini_device(int device) { return true; }
void *GOMP_OFFLOAD_alloc(int device, size_t size) { return malloc(size); }

bool GOMP_OFFLOAD_free(int device, void *block)
{
    free(block);
    return true;
}

bool GOMP_OFFLOAD_host2dev(int device, char *to, const char *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        to[i] = ~from[i];
    return true;
}

bool GOMP_OFFLOAD_dev2host(int device, char *to, const char *from, size_t size)
{
    return GOMP_OFFLOAD_host2dev(device, to, from, size);
}

#define UNUSED(name) \
    void GOMP_OFFLOAD_##name(void) { FAIL(#name " was called"); }
UNUSED(load_image)
UNUSED(unload_image)
UNUSED(dev2dev)
UNUSED(memset)
UNUSED(run)
