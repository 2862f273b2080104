/* A data routine asks the dynamic loader nothing: it could wait for that, and would clear its error.  */
#include <dlfcn.h>
#include <openacc.h>

#include "check.h"

int main(void)
{
    int on_device = 0;
#pragma acc serial copy(on_device)
    on_device = acc_on_device(acc_device_not_host);
    CHECK(on_device && !dlopen("absent", RTLD_NOW));
    acc_create(&on_device, sizeof on_device);
    acc_delete(&on_device, sizeof on_device);
    CHECK(dlerror());
    return pass();
}
