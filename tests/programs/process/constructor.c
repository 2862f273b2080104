/* A library whose constructor calls the function at the address in CALLBACK.  */
#include <stdlib.h>

__attribute__((constructor)) static void construct(void)
{
    ((void (*)(void))strtoul(getenv("CALLBACK"), NULL, 16))();
}
