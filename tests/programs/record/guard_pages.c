/* Makes libhsakmt pad every allocation, so that none gets the address reserved for it.  */
#include <stdlib.h>

static __attribute__((constructor)) void pad_allocations(void)
{
    setenv("HSA_SVM_GUARD_PAGES", "1", 1);
}
