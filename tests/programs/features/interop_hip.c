/* With HIP installed, an interop object gives HIP's handles for the same GPU.  */
#include "device.h"
#include "fake_hip.h"

int main(void)
{
    require_device();
    for (int device = 0; device < 2; device++) {
        omp_interop_t object = omp_interop_none;
#pragma omp interop device(device) init(targetsync : object)
        CHECK_EQ(omp_get_interop_int(object, omp_ipr_fr_id, NULL), omp_ifr_hip);
        CHECK_EQ(omp_get_interop_int(object, omp_ipr_device_num, NULL), device);
        CHECK_EQ(omp_get_interop_int(object, omp_ipr_device, NULL), 1 - device);

        struct hip_device *stream = omp_get_interop_ptr(object, omp_ipr_targetsync, NULL);
        CHECK(omp_get_interop_ptr(object, omp_ipr_device_context, NULL) == stream);
        CHECK_EQ(stream->ordinal, 1 - device);
        CHECK_EQ(stream->streams, 1);
#pragma omp interop use(object)
        CHECK_EQ(stream->waits, 1);
#pragma omp interop destroy(object)
        CHECK_EQ(stream->waits, 2);
        CHECK_EQ(stream->streams, 0);

#pragma omp interop device(device) init(prefer_type("cuda", "hsa", "hip"), target : object)
        CHECK_EQ(omp_get_interop_int(object, omp_ipr_fr_id, NULL), omp_ifr_hsa);
#pragma omp interop destroy(object)
    }
    return pass();
}
