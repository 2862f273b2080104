/* An OMPT tool that prints each event as a line of JSON.  TOOL_MODE is a list of words: "plain" for
   the callbacks without EMI, "trace", "late" for a trace that the program starts, "null" for a null
   device in every call, "in-a-row" for regions that begin in order, and "inactive".  */
#include <dlfcn.h>
#include <omp-tools.h>
#include <time.h>

#include "check.h"

#define EVENT(name, format, ...) printf("{\"event\":\"" name "\"," format "}\n", __VA_ARGS__)
#define ENTRY(name) ((name##_t)entry(lookup, #name))
#define DATA_OP_FORMAT                                                                       \
    "\"target\":%lu,\"op\":%lu,\"kind\":%d,\"from\":%lu,\"from_device\":%d,\"to\":%lu,"      \
    "\"to_device\":%d,\"bytes\":%zu,\"caller\":\"%s\""

static ompt_function_lookup_t host_lookup, device_lookup;
static ompt_device_t *devices[4];
static int is_destroyed;

static int mode(const char *word)
{
    const char *words = getenv("TOOL_MODE");
    return words != NULL && strstr(words, word) != NULL;
}

static ompt_interface_fn_t entry(ompt_function_lookup_t lookup, const char *name)
{
    if (lookup(name) == NULL)
        FAIL("no entry point %s", name);
    return lookup(name);
}

static uint64_t new_id(void)
{
    static _Atomic uint64_t next = 1000000;
    return next++;
}

static const char *function_at(const void *address)
{
    Dl_info info;
    if (address == NULL)
        return "";
    CHECK(dladdr(address, &info));
    return info.dli_sname != NULL ? info.dli_sname : "?";
}

/* As TAU does, this keeps a stack of regions for each thread.  */
static __thread ompt_id_t stack[256];
static __thread int depth;

static void check_stack(ompt_scope_endpoint_t endpoint, ompt_id_t region)
{
    static _Atomic ompt_id_t last;
    if (endpoint == ompt_scope_begin) {
        CHECK(depth < LENGTH(stack));
        stack[depth++] = region;
        if (mode("in-a-row"))
            CHECK_EQ(region, ++last);
    } else {
        CHECK(depth > 0);
        CHECK_EQ(stack[--depth], region);
    }
}

static void check_thread(ompt_id_t region)
{
    int is_open_here = region == 0;
    for (int level = 0; level < depth; level++)
        is_open_here |= stack[level] == region;
    CHECK(is_open_here);
}

static void target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                   ompt_data_t *task, ompt_id_t id, const void *caller)
{
    check_stack(endpoint, id);
    EVENT("target", "\"end\":%d,\"kind\":%d,\"device\":%d,\"target\":%lu,\"caller\":\"%s\"",
          endpoint, kind, device, id, function_at(caller));
}

static void target_emi(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                       ompt_data_t *task, ompt_data_t *target_task, ompt_data_t *data,
                       const void *caller)
{
    if (endpoint == ompt_scope_begin) {
        CHECK_EQ(data->value, 0);
        data->value = new_id();
    }
    target(kind, endpoint, device, task, data->value, caller);
}

static void data_op(ompt_id_t region, ompt_id_t id, ompt_target_data_op_t kind, void *from,
                    int from_device, void *to, int to_device, size_t bytes, const void *caller)
{
    check_thread(region);
    EVENT("data_op", "\"end\":3," DATA_OP_FORMAT, region, id, kind, (long)from, from_device,
          (long)to, to_device, bytes, function_at(caller));
}

static void data_op_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *task, ompt_data_t *region,
                        ompt_id_t *id, ompt_target_data_op_t kind, void *from, int from_device,
                        void *to, int to_device, size_t bytes, const void *caller)
{
    ompt_function_lookup_t lookup = host_lookup;
    uint64_t device, region_id = 0, operation_id;
    ENTRY(ompt_get_target_info)(&device, &region_id, &operation_id);
    CHECK_EQ(region_id, region->value);
    check_thread(region_id);
    if (endpoint != ompt_scope_end)
        *id = new_id();
    EVENT("data_op", "\"end\":%d," DATA_OP_FORMAT, endpoint, region->value, *id, kind, (long)from,
          from_device, (long)to, to_device, bytes, function_at(caller));
}

static void submit(ompt_id_t region, ompt_id_t id, unsigned teams)
{
    EVENT("submit", "\"end\":3,\"target\":%lu,\"op\":%lu,\"teams\":%u", region, id, teams);
}

static void submit_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_id_t *id,
                       unsigned teams)
{
    check_thread(region->value);
    if (endpoint == ompt_scope_begin)
        *id = new_id();
    EVENT("submit", "\"end\":%d,\"target\":%lu,\"op\":%lu,\"teams\":%u", endpoint, region->value,
          *id, teams);
}

/* Room for three records and a bit, so that buffers fill.  */
static void lend_buffer(int device, ompt_buffer_t **buffer, size_t *size)
{
    *buffer = malloc(*size = 3 * sizeof(ompt_record_ompt_t) + 50);
}

static void print_record(int device, const ompt_record_ompt_t *record)
{
    const ompt_record_target_data_op_t *op = &record->record.target_data_op;
    const ompt_record_target_kernel_t *kernel = &record->record.target_kernel;
    if (record->type == ompt_callback_target)
        EVENT("target_record", "\"end\":%d,\"kind\":%d,\"target\":%lu,\"time\":%lu",
              record->record.target.endpoint, record->record.target.kind, record->target_id,
              record->time);
    else if (record->type == ompt_callback_target_data_op)
        EVENT("data_op_record", "\"time\":%lu,\"end_time\":%lu," DATA_OP_FORMAT, record->time,
              op->end_time, record->target_id, op->host_op_id, op->optype, (long)op->src_addr,
              op->src_device_num, (long)op->dest_addr, op->dest_device_num, op->bytes,
              function_at(op->codeptr_ra));
    else if (record->type == ompt_callback_target_submit)
        EVENT("submit_record",
              "\"time\":%lu,\"end_time\":%lu,\"target\":%lu,\"op\":%lu,\"teams\":%u,\"granted\":%u",
              record->time, kernel->end_time, record->target_id, kernel->host_op_id,
              kernel->requested_num_teams, kernel->granted_num_teams);
    else
        FAIL("a record of type %d", record->type);
}

static void read_buffer(int device, ompt_buffer_t *buffer, size_t size,
                        ompt_buffer_cursor_t cursor, int owned)
{
    ompt_function_lookup_t lookup = device_lookup;
    CHECK(size > 0 && owned);
    do {
        CHECK_EQ(ENTRY(ompt_get_record_type)(buffer, cursor), ompt_record_ompt);
        print_record(device, ENTRY(ompt_get_record_ompt)(buffer, cursor));
    } while (ENTRY(ompt_advance_buffer_cursor)(devices[device], buffer, size, cursor, &cursor));
    free(buffer);
}

static double host_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

/* Lets the program steer the trace of device 0.  */
void tool_control(const char *command)
{
    ompt_function_lookup_t lookup = device_lookup;
    if (strcmp(command, "pause") == 0 || strcmp(command, "resume") == 0)
        CHECK(ENTRY(ompt_pause_trace)(devices[0], command[0] == 'p'));
    else if (strcmp(command, "start") == 0)
        CHECK(ENTRY(ompt_start_trace)(devices[0], lend_buffer, read_buffer));
    else if (strcmp(command, "flush") == 0)
        CHECK(ENTRY(ompt_flush_trace)(devices[0]));
    else if (strcmp(command, "stop") == 0)
        CHECK(ENTRY(ompt_stop_trace)(devices[0]));
    else if (strcmp(command, "no-data") == 0)
        ENTRY(ompt_set_trace_ompt)(devices[0], 0, ompt_callback_target_data_op);
    else
        ((ompt_finalize_tool_t)host_lookup("ompt_finalize_tool"))();
    EVENT("control", "\"command\":\"%s\"", command);
}

static void device_initialize(int number, const char *type, ompt_device_t *device,
                              ompt_function_lookup_t lookup, const char *documentation)
{
    EVENT("device_initialize", "\"device\":%d,\"type\":\"%s\"", number, type);
    if (mode("null"))
        device = NULL;
    devices[number] = device;
    device_lookup = lookup;
    if (!mode("trace"))
        return;
    double before = host_time();
    double now = ENTRY(ompt_translate_time)(device, ENTRY(ompt_get_device_time)(device));
    CHECK(before - 0.01 <= now && now <= host_time() + (host_time() - before) + 0.01);
    CHECK(ENTRY(ompt_get_device_num_procs)(device) > 0);
    CHECK_EQ(ENTRY(ompt_set_trace_native)(device, 1, ompt_native_driver), ompt_set_never);
    CHECK(ENTRY(ompt_set_trace_ompt)(device, 1, 0) >= ompt_set_sometimes);
    CHECK(!ENTRY(ompt_start_trace)(&now, lend_buffer, read_buffer));
    if (!mode("late"))
        CHECK(ENTRY(ompt_start_trace)(device, lend_buffer, read_buffer));
}

static void device_finalize(int device)
{
    EVENT("device_finalize", "\"device\":%d", device);
}

static void device_load(int device, const char *file, int64_t offset, void *vma, size_t size,
                        void *image, void *address, uint64_t module)
{
    CHECK(size > 4 && memcmp(image, "\177ELF", 4) == 0 && address != NULL);
    EVENT("device_load", "\"device\":%d,\"module\":%lu", device, module);
}

static void device_unload(int device, uint64_t module)
{
    EVENT("device_unload", "\"device\":%d,\"module\":%lu", device, module);
}

/* Stands for the destructor of a static object, which must find the tool finalised.  */
static void destroy(void)
{
    is_destroyed = 1;
}

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data)
{
#define SET(event, callback) \
    ENTRY(ompt_set_callback)(ompt_callback_##event, (ompt_callback_t)callback)
#define SET_EITHER(event, callback) \
    (mode("plain") ? SET(event, callback) : SET(event##_emi, callback##_emi))
    host_lookup = lookup;
    CHECK_EQ(SET(device_initialize, device_initialize), ompt_set_always);
    CHECK_EQ(SET(device_finalize, device_finalize), ompt_set_always);
    CHECK_EQ(SET(device_load, device_load), ompt_set_always);
    CHECK_EQ(SET(device_unload, device_unload), ompt_set_always);
    CHECK_EQ(SET_EITHER(target_submit, submit), ompt_set_always);
    CHECK_EQ(SET(parallel_begin, abort), ompt_set_never);
    CHECK_EQ(SET(target_map_emi, abort), ompt_set_never);
    CHECK_EQ(ENTRY(ompt_set_callback)(1000, abort), ompt_set_error);
    ompt_callback_t found;
    CHECK(ENTRY(ompt_get_callback)(ompt_callback_device_load, &found));
    CHECK(found == (ompt_callback_t)device_load && lookup("ompt_nonsense") == NULL);
    CHECK_EQ(ENTRY(ompt_get_num_devices)(), host);
    EVENT("initialize", "\"host\":%d,\"target\":%d,\"data_op\":%d", host,
          SET_EITHER(target, target), SET_EITHER(target_data_op, data_op));
    data->value = 42;
    return !mode("inactive");
}

static void finalize(ompt_data_t *data)
{
    CHECK(!is_destroyed);
    EVENT("finalize", "\"data\":%lu", data->value);
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    static ompt_start_tool_result_t result = {initialize, finalize};
    CHECK(version == 202011 && strstr(runtime, "libgomp-plugin-gcn") != NULL);
#ifdef DECLINE
    return NULL;
#endif
    atexit(destroy);
    return &result;
}
