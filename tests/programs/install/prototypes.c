/* Compiles only if our declarations agree with GCC's.  In ours.h, the test has given the
   definition of each structure the prefix "our_", so that both can be seen at once.  */
#define _LIBGOMP_PLUGIN_INCLUDE
#include <libgomp-plugin.h>

#include <ours.h>

#define SAME_FIELD(kind, type, field)                                                           \
    _Static_assert(sizeof(kind type) == sizeof(kind our_##type)                                 \
                       && offsetof(kind type, field) == offsetof(kind our_##type, field)        \
                       && sizeof((kind type *)0)->field == sizeof((kind our_##type *)0)->field, \
                   #type "." #field)

SAME_FIELD(struct, addr_pair, start);
SAME_FIELD(struct, addr_pair, end);
SAME_FIELD(struct, interop_obj_t, stream);
SAME_FIELD(struct, interop_obj_t, device_data);
SAME_FIELD(struct, interop_obj_t, fr);
SAME_FIELD(struct, interop_obj_t, device_num);
SAME_FIELD(union, goacc_property_value, ptr);
SAME_FIELD(union, goacc_property_value, val);
