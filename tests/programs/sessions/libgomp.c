/* A stand-in for libgomp 17: its marks, and its calls to a plugin for regions that map whole
   variables.  BRANCH and FUTURE make it one whose interface the plugin does not know.  */
#include <dlfcn.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

#include "check.h"

#define CALL(type, name, ...) ((type)find("GOMP_OFFLOAD_" #name))(__VA_ARGS__)

/* Its symbols, for the doctor, which looks at no version of them.  */
void GOMP_parallel(void) {}
void GOMP_barrier_ext(void) {}

const char *const optional_functions[] = {
#ifndef BRANCH
    "GOMP_OFFLOAD_get_dev_caps",
#endif
#ifdef FUTURE
    "GOMP_OFFLOAD_session_end",
#endif
    "GOMP_OFFLOAD_memspace_validate",
};

enum { VERSION = 4, IMAGE_VERSION = 0x40003, GCN_CAPABILITIES = 0x6c };
enum { NOWAIT = 1, MOST_VARIABLES = 8, LAUNCH_ASYNC = 2 };

/* The regions in the host's order.  */
static void *const *host_regions;
static struct { uintptr_t start, end; } *device_regions;
static void *plugin, *queue;
static sem_t completed;

static void *find(const char *name)
{
    void *function = dlsym(plugin, name);
    if (function == NULL)
        FAIL("the plugin lacks %s", name);
    return function;
}

void GOMP_PLUGIN_target_rev(void) {}

void GOMP_PLUGIN_target_task_completion(void *task)
{
    sem_post(task);
}

static void finalise(void)
{
    CHECK(CALL(bool (*)(int), fini_device, 0));
}

void GOMP_offload_register_ver(unsigned version, void *const *host_table, int type,
                               void *const *data)
{
    CHECK((plugin = dlopen("libgomp-plugin-gcn.so.1", RTLD_LAZY)) != NULL);
    if (CALL(unsigned (*)(void), version) != VERSION) {
        puts("refused");
        exit(0);
    }
    CHECK_EQ(CALL(unsigned (*)(void), get_caps), GCN_CAPABILITIES);
    /* There is no argument, so its register holds rubbish.  */
    CHECK_EQ(CALL(int (*)(unsigned), get_num_devices, ~0u), 1);
    CHECK(CALL(bool (*)(int), init_device, 0));
    host_regions = host_table[0];
    /* The descriptor follows the mask of requirements.  */
    CHECK(CALL(int (*)(int, unsigned, const void *, void *, void *, void *), load_image, 0,
               IMAGE_VERSION, data + 1, &device_regions, NULL, NULL) > 0);
    sem_init(&completed, 0, 0);
    atexit(finalise);
}

void GOMP_offload_unregister_ver(void) {}

/* What the extension library asks.  There is one device, and no task is deferred.  */
int omp_get_num_devices(void) { return 1; }
int omp_get_default_device(void) { return 0; }
int omp_target_is_present(const void *address, int device) { return 1; }
int omp_in_final(void) { return 1; }

/* These are behind omp_get_device_distances and omp_get_supported_teams_dim and its like.  */
int stand_in_numa_node(int device)
{
    return CALL(int (*)(int), get_numa_node, device);
}

int stand_in_teams_dim(int device, int dim)
{
    return CALL(int (*)(int, int), supported_teams_dim, device, dim);
}

int stand_in_threads_dim(int device, int dim)
{
    return CALL(int (*)(int, int), supported_threads_dim, device, dim);
}

static void *region_of(void *function)
{
    int index = 0;
    while (host_regions[index] != function)
        index++;
    return (void *)device_regions[index].start;
}

static void upload(void *to, const void *from, size_t size)
{
    CHECK(CALL(bool (*)(int, void *, const void *, size_t), host2dev, 0, to, from, size));
}

struct construct {
    size_t count, *sizes;
    void **addresses, *session;
    char *block, *variables[MOST_VARIABLES];
};

/* The block starts with the table, unless the session has room for that.  */
static struct construct map(size_t count, void **addresses, size_t *sizes, bool expects_room)
{
    struct construct it = {count, sizes, addresses, malloc(CALL(size_t (*)(void), session_size))};
    CALL(void (*)(void *, int), session_start, it.session, 0);
    size_t table_size = count * sizeof(void *), size = 0;
    void **table = NULL;
    if (getenv("TABLE_ON_DEVICE") == NULL) {
        table = CALL(void **(*)(void *, size_t), session_allocate_target_var_table, it.session,
                     table_size);
        CHECK(expects_room == (table != NULL) && (uintptr_t)table % 16 == 0);
    }
    size_t start = table ? 0 : table_size;
    for (size_t i = 0; i < count; i++)
        size += sizes[i];
    /* Like libgomp, this leaves room to align the block.  */
    it.block = CALL(void *(*)(int, size_t), alloc, 0, start + size + 7);
    for (size_t i = 0; i < count; start += sizes[i++])
        upload(it.variables[i] = it.block + start, addresses[i], sizes[i]);
    if (table) {
        memcpy(table, it.variables, table_size);
    } else {
        upload(it.block, it.variables, table_size);
        CALL(void (*)(void *, void *), session_set_target_var_table, it.session, it.block);
    }
    return it;
}

static void unmap(struct construct *it)
{
    for (size_t i = 0; i < it->count; i++)
        CHECK(CALL(bool (*)(int, void *, void *, size_t), dev2host, 0, it->addresses[i],
                   it->variables[i], it->sizes[i]));
    CHECK(CALL(bool (*)(int, void *), free, 0, it->block));
    free(it->session);
}

void GOMP_target_ext(int device, void *function, size_t count, void **addresses, size_t *sizes,
                     void *kinds, unsigned flags, void *depend, void **arguments)
{
    void *region = region_of(function);
    CHECK(CALL(bool (*)(void *), can_run, region));
    struct construct it = map(count, addresses, sizes, true);
    if (flags & NOWAIT) {
        CALL(void (*)(void *, void *, void *, void *), async_run, it.session, region, arguments,
             &completed);
        sem_wait(&completed);
        CHECK(CALL(bool (*)(void *), can_run, region));
    } else {
        CALL(void (*)(void *, void *, void *), run, it.session, region, arguments);
    }
    unmap(&it);
}

/* A construct's clauses follow as tagged words.  */
void GOACC_parallel_keyed(int flags, void *function, size_t count, void **addresses, size_t *sizes,
                          void *kinds, unsigned first_tag)
{
    unsigned dims[] = {1, 1, 1};
    void *region = region_of(function);
    struct construct it = map(count, addresses, sizes, false);
    if (first_tag >> 28 == LAUNCH_ASYNC) {
        queue = CALL(void *(*)(int), openacc_async_construct, 0);
        CALL(void (*)(void *, void *, size_t, void *, void *, void *, void *), openacc_async_exec,
             it.session, region, count, addresses, dims, NULL, queue);
        CHECK(CALL(bool (*)(void *), openacc_async_destruct, queue));
    } else {
        CALL(void (*)(void *, void *, size_t, void *, void *, void *), openacc_exec, it.session,
             region, count, addresses, dims, NULL);
    }
    unmap(&it);
    printf("%s\n", queue ? "queued" : "not queued");
}
