/* Has device code of its own, and calls a library.  */
#include "device.h"

int work(void);

int main(void)
{
    require_device();
    return work();
}
