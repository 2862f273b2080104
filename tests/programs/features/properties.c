/* Prints acc_get_property's answers, and checks that free memory follows an allocation.  */
#include "device.h"

static long property(acc_device_property_t which)
{
    return acc_get_property(0, acc_device_radeon, which);
}

static const char *text(acc_device_property_t which)
{
    const char *value = acc_get_property_string(0, acc_device_radeon, which);
    CHECK(value != NULL);
    return value;
}

int main(void)
{
    require_device();
    printf("%s\n%s\n%s\n%ld MiB\n", text(acc_property_name), text(acc_property_vendor),
           text(acc_property_driver), property(acc_property_memory) / MIB);

    long before = property(acc_property_free_memory);
    CHECK(before > 0 && before <= property(acc_property_memory));
    CHECK(acc_malloc(256 * MIB) != NULL);
    long taken = before - property(acc_property_free_memory);
    CHECK_LE(256 * MIB, taken);
    CHECK_LE(taken, 260 * MIB);
    CHECK_EQ(property((acc_device_property_t)99), 0);
    return pass();
}
