/* The entry points of libgomp-plugin-gcn.so.1. SPDX-License-Identifier: MIT OR Apache-2.0 */

#ifndef LIBGOMP_PLUGIN_GCN_H
#define LIBGOMP_PLUGIN_GCN_H

/* Generated from the Rust source by `cargo xtask header`. Do not edit. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/**
 * What a construct or routine does with data.
 */
typedef enum gcn_ext_action {
  /**
   * Maps its clauses, launches a kernel, and unmaps them.
   */
  gcn_ext_compute,
  /**
   * Maps its clauses until the matching `gcn_ext_end_data` on this thread.
   */
  gcn_ext_begin_data,
  /**
   * It has no clauses of its own.
   */
  gcn_ext_end_data,
  gcn_ext_enter_data,
  gcn_ext_exit_data,
  gcn_ext_update,
  /**
   * Maps its one clause to device memory that the program has allocated.
   */
  gcn_ext_associate,
  /**
   * Allocates, frees, copies or fills memory that need not be mapped.
   */
  gcn_ext_raw,
} gcn_ext_action;

/**
 * An async queue.
 */
typedef struct goacc_asyncqueue goacc_asyncqueue;

/**
 * The state of one launch. libgomp provides the memory, and frees it without a word.
 */
typedef struct gomp_offload_session gomp_offload_session;

/**
 * A range of device addresses.
 */
typedef struct addr_pair {
  size_t start;
  size_t end;
} addr_pair;

/**
 * One side of a copy. Both lists have an entry for each dimension.
 */
typedef struct gcn_ext_array {
  int device;
  const void *base;
  const size_t *offsets;
  const size_t *dimensions;
} gcn_ext_array;

/**
 * The arguments of `omp_target_memcpy_rect`, and a way to the devices of other plugins.
 */
typedef struct gcn_ext_copy {
  struct gcn_ext_array to;
  struct gcn_ext_array from;
  size_t element_size;
  size_t rank;
  const size_t *volume;
  int initial_device;
  /**
   * libgomp's own `omp_target_memcpy`.
   */
  int (*libgomp_memcpy)(void*, const void*, size_t, size_t, size_t, int, int);
} gcn_ext_copy;

/**
 * What the program is doing on some thread, or in the task that the thread is running.
 */
typedef struct gcn_ext_context {
  /**
   * The return address of the OpenMP routine that is being called, or zero.
   */
  size_t caller;
  /**
   * The key of the region that is being executed, or zero.
   */
  uint32_t region;
} gcn_ext_context;

/**
 * A call that the program is making to libgomp. Its three lists have `count` entries.
 */
typedef struct gcn_ext_call {
  enum gcn_ext_action action;
  /**
   * As the program spells it: `target update`, `acc data` or `acc_copyin`, say. It is never freed.
   */
  const char *name;
  bool is_nowait;
  /**
   * The return address.
   */
  size_t caller;
  size_t count;
  const size_t *addresses;
  const size_t *sizes;
  /**
   * The plugin may put another list here when the call is entered, which libgomp is to get.
   */
  const uint16_t *kinds;
  /**
   * libgomp's list of dependences, or null.
   */
  const size_t *depend;
  /**
   * These two start as null, and are the plugin's.
   */
  struct gcn_ext_call *outer;
  const void *state;
} gcn_ext_call;

/**
 * The interface between the plugin and its extension library. Later versions only add members.
 */
typedef struct gcn_ext_table {
  /**
   * Whether a device is the plugin's, and has been initialised.
   */
  bool (*has_device)(int device);
  /**
   * Copies between two devices, of which one at least is the plugin's.
   */
  bool (*copy)(const struct gcn_ext_copy *copy);
  /**
   * Starts the OMPT tool, and returns whether that or a tool of the plugin's follows regions.
   * The plugin calls `context` on the thread that asks for an operation.
   */
  bool (*start_tool)(int initial_device, struct gcn_ext_context (*context)(void));
  /**
   * Returns a key below 2^28 for a region of an `ompt_target_t` kind, or zero if no tool
   * listens. Unless it begins now, it does with its first operation.
   */
  uint32_t (*open_region)(int device, unsigned int kind, size_t caller, bool begins_now);
  void (*close_region)(int device, uint32_t key);
  /**
   * Reports `omp_target_associate_ptr`, or with a null `address` its opposite.
   */
  void (*report_association)(int device, const void *host, const void *address, size_t size);
  /**
   * From version 2 on. Gives back the memory that a device, or with -1 each, keeps for reuse.
   */
  void (*pause)(int device);
  /**
   * From version 3 on. What this thread asks for is for `call`, which stays in place, until that
   * is left. A `nowait` call that opens a region lasts until the region is closed.
   */
  void (*enter_call)(struct gcn_ext_call *call);
  /**
   * `call` is the innermost that this thread has entered.
   */
  void (*leave_call)(struct gcn_ext_call *call);
} gcn_ext_table;

/**
 * libgomp's `omp_interop_t`.
 */
typedef struct interop_obj_t {
  void *stream;
  void *device_data;
  unsigned int fr;
  int device_num;
} interop_obj_t;

/**
 * The value of a device property.
 */
typedef union goacc_property_value {
  const char *ptr;
  size_t val;
} goacc_property_value;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Returns the `GOMP_VERSION` of the libgomp that calls it, or 0 to one that we do not know.
 */
unsigned int GOMP_OFFLOAD_version(void);

const char *GOMP_OFFLOAD_get_name(void);

/**
 * Returns `OFFLOAD_TARGET_TYPE_GCN`.
 */
int GOMP_OFFLOAD_get_type(void);

/**
 * Claims OpenMP and OpenACC, and under libgomp 17 what `requires` can ask of any GPU.
 */
unsigned int GOMP_OFFLOAD_get_caps(void);

/**
 * Counts the GPUs. Returns -1 if there are some, but they cannot meet `requires_mask`.
 */
int GOMP_OFFLOAD_get_num_devices(unsigned int requires_mask);

/**
 * Returns a name for `device` that is the same in every process. It is never freed.
 */
const char *GOMP_OFFLOAD_get_uid(int device);

bool GOMP_OFFLOAD_init_device(int device);

/**
 * Runs the device destructors and frees what we cache. The device can be initialised again.
 */
bool GOMP_OFFLOAD_fini_device(int device);

/**
 * Loads an image, and runs its constructors. Returns the length of `*table`, or -1.
 *
 * `*table` comes from `malloc`, and lists the regions, the variables and one empty entry.
 * `*reverse_table` stays ours.
 *
 * # Safety
 * `descriptor` is an image of that `version`. The table pointers are null or valid, as far as the
 * calling libgomp passes them at all.
 */
int GOMP_OFFLOAD_load_image(int device,
                            unsigned int version,
                            const void *descriptor,
                            struct addr_pair **table,
                            uint64_t **reverse_table,
                            uint64_t *host_indirect_table);

/**
 * Runs an image's destructors, and unloads it.
 */
bool GOMP_OFFLOAD_unload_image(int device, unsigned int _version, const void *descriptor);

/**
 * Returns that `version` of the table for `libgomp-gcn-ext.so`, or null if there is none.
 */
const struct gcn_ext_table *gcn_ext_get_table(unsigned int version);

/**
 * Says why a region runs on the host, once, or ends the process if the user forbids that. `device`
 * is one that has no code for the region, or -1 if there are no devices.
 */
void gcn_ext_explain_fallback(int device);

/**
 * Initialises (`action` 0), uses (1) or destroys (2) an interop object. The last two wait for its
 * stream. A failure ends the process.
 *
 * # Safety
 * `object` is valid, and initialised unless `action` is 0. `prefer_type` is null or GCC's list.
 */
void GOMP_OFFLOAD_interop(struct interop_obj_t *object,
                          int device,
                          unsigned int action,
                          bool target_sync,
                          const char *prefer_type);

/**
 * # Safety
 * `object` is initialised, and `code` is null or valid.
 */
ptrdiff_t GOMP_OFFLOAD_get_interop_int(struct interop_obj_t *object, int property, int *code);

/**
 * # Safety
 * `object` is initialised, and `code` is null or valid.
 */
void *GOMP_OFFLOAD_get_interop_ptr(struct interop_obj_t *object, int property, int *code);

/**
 * # Safety
 * `object` is initialised, and `code` is null or valid.
 */
const char *GOMP_OFFLOAD_get_interop_str(struct interop_obj_t *object, int property, int *code);

/**
 * Names the C type of a property, or returns null if there is no such property.
 *
 * # Safety
 * `object` is initialised.
 */
const char *GOMP_OFFLOAD_get_interop_type_desc(struct interop_obj_t *object, int property);

/**
 * Returns the NUMA node that `device` is attached to, or -1 if the system does not say.
 */
int GOMP_OFFLOAD_get_numa_node(int device);

/**
 * Returns an upper bound on a region's teams in dimension `dim`, or -1 for no such device.
 */
int GOMP_OFFLOAD_supported_teams_dim(int device, int dim);

/**
 * Returns an upper bound on a team's threads in dimension `dim`, or -1 for no such device.
 */
int GOMP_OFFLOAD_supported_threads_dim(int device, int dim);

/**
 * Allocates device memory, or returns null. Even an empty block has an address of its own.
 */
void *GOMP_OFFLOAD_alloc(int device, size_t size);

/**
 * Releases a block obtained from `GOMP_OFFLOAD_alloc`. No queued work may still use it.
 */
bool GOMP_OFFLOAD_free(int device, void *block);

/**
 * # Safety
 * `size` bytes at `from` are readable.
 */
bool GOMP_OFFLOAD_host2dev(int device, void *to, const void *from, size_t size);

/**
 * # Safety
 * `size` bytes at `to` are writable.
 */
bool GOMP_OFFLOAD_dev2host(int device, void *to, const void *from, size_t size);

/**
 * Copies within one device.
 */
bool GOMP_OFFLOAD_dev2dev(int device, void *to, const void *from, size_t size);

/**
 * Sets device memory to the low byte of `value`.
 */
bool GOMP_OFFLOAD_memset(int device, void *start, int value, size_t size);

/**
 * Allocates memory that the host and `device` both use at one address, or returns null.
 */
void *GOMP_OFFLOAD_managed_alloc(int device, size_t size);

/**
 * # Safety
 * Nothing uses `block` any more.
 */
bool GOMP_OFFLOAD_managed_free(int _device, void *block);

/**
 * Returns 1 if kernels on `device` can use the whole range without mapping it, else 0.
 */
int GOMP_OFFLOAD_is_accessible_ptr(int device, const void *start, size_t size);

/**
 * Stores the address of new page-locked memory in `*block`, or null if there is no more.
 *
 * libgomp refuses to choose between two plugins that offer this, so it is hidden on a machine
 * that has NVIDIA's driver.
 *
 * # Safety
 * `block` is valid for writing.
 */
bool GOMP_OFFLOAD_page_locked_host_alloc(void **block, size_t size);

/**
 * # Safety
 * Nothing uses `block` any more.
 */
bool GOMP_OFFLOAD_page_locked_host_free(void *block);

/**
 * Runs a compute construct to its end. A failure ends the process.
 *
 * # Safety
 * `region` is a handle from a loaded image, and `dims` has three entries. Under libgomp 12, both
 * address arrays are on the host and have `count` entries, and `mappings` is null or libgomp's.
 */
void GOMP_OFFLOAD_openacc_exec(void (*region)(void*),
                               size_t count,
                               void **host_addresses,
                               void **device_addresses,
                               unsigned int *dims,
                               void *mappings);

/**
 * Queues a compute construct.
 *
 * # Safety
 * As for `GOMP_OFFLOAD_openacc_exec`, and `queue` is live.
 */
void GOMP_OFFLOAD_openacc_async_exec(void (*region)(void*),
                                     size_t count,
                                     void **host_addresses,
                                     void **device_addresses,
                                     unsigned int *dims,
                                     void *mappings,
                                     struct goacc_asyncqueue *queue);

/**
 * We keep nothing for each thread.
 */
void *GOMP_OFFLOAD_openacc_create_thread_data(int _device);

void GOMP_OFFLOAD_openacc_destroy_thread_data(void *_data);

/**
 * Makes a queue, or returns null.
 */
struct goacc_asyncqueue *GOMP_OFFLOAD_openacc_async_construct(int device);

/**
 * Finishes the work on a queue, and frees it.
 *
 * # Safety
 * `queue` is live, and is not used again.
 */
bool GOMP_OFFLOAD_openacc_async_destruct(struct goacc_asyncqueue *queue);

/**
 * Returns 1 if the queue is idle, and 0 if not.
 *
 * # Safety
 * `queue` is live.
 */
int GOMP_OFFLOAD_openacc_async_test(struct goacc_asyncqueue *queue);

/**
 * Waits for the work that is on a queue now.
 *
 * # Safety
 * `queue` is live.
 */
bool GOMP_OFFLOAD_openacc_async_synchronize(struct goacc_asyncqueue *queue);

/**
 * Makes later work on `second` wait for what is on `first` now. They may be the same.
 *
 * # Safety
 * Both queues are live.
 */
bool GOMP_OFFLOAD_openacc_async_serialize(struct goacc_asyncqueue *first,
                                          struct goacc_asyncqueue *second);

/**
 * Has the queue's thread call `function (data)` in its turn.
 *
 * # Safety
 * `queue` is live, and that call is valid on any thread.
 */
void GOMP_OFFLOAD_openacc_async_queue_callback(struct goacc_asyncqueue *queue,
                                               void (*function)(void*),
                                               void *data);

/**
 * # Safety
 * `queue` is live, and `size` bytes at `from` are readable until it has made the copy, or for
 * a construct's private copies and temporaries until the construct has been queued.
 */
bool GOMP_OFFLOAD_openacc_async_host2dev(int _device,
                                         void *to,
                                         const void *from,
                                         size_t size,
                                         struct goacc_asyncqueue *queue);

/**
 * # Safety
 * `queue` is live, and `size` bytes at `to` are writable until it has made the copy, or for
 * a construct's temporaries until the construct has been queued.
 */
bool GOMP_OFFLOAD_openacc_async_dev2host(int _device,
                                         void *to,
                                         const void *from,
                                         size_t size,
                                         struct goacc_asyncqueue *queue);

/**
 * # Safety
 * `queue` is live.
 */
bool GOMP_OFFLOAD_openacc_async_dev2dev(int _device,
                                        void *to,
                                        const void *from,
                                        size_t size,
                                        struct goacc_asyncqueue *queue);

/**
 * Answers `acc_get_property` and `acc_get_property_string`. An unknown property is zero.
 */
union goacc_property_value GOMP_OFFLOAD_openacc_get_property(int device, unsigned int property);

/**
 * Always true. A region that cannot run is an error when it is launched, never a silent fallback
 * to the host, where it would not see the device's data.
 *
 * # Safety
 * `region` is a handle from a loaded image.
 */
bool GOMP_OFFLOAD_can_run(void *region);

/**
 * Runs a region to its end. A failure ends the process.
 *
 * # Safety
 * `region` is a handle from a loaded image. `arguments` is null, or ends in a null word.
 */
void GOMP_OFFLOAD_run(int device, void *region, void *variables, void **arguments);

/**
 * Starts a region, and calls `GOMP_PLUGIN_target_task_completion (task)` when it has ended.
 *
 * If libgomp does not export that function, this one is hidden, and `nowait` regions run in turn.
 *
 * # Safety
 * As for `GOMP_OFFLOAD_run`, and `task` is libgomp's.
 */
void GOMP_OFFLOAD_async_run(int device,
                            void *region,
                            void *variables,
                            void **arguments,
                            void *task);

/**
 * Copies `rows` rows of `row_bytes`. Device -1 is the host, and offsets in x are bytes. Returns 1
 * when done, 0 on failure, and -1 to have libgomp copy row by row.
 *
 * # Safety
 * The rows on the host are valid for their use.
 */
int GOMP_OFFLOAD_memcpy2d(int to_device,
                          int from_device,
                          size_t row_bytes,
                          size_t rows,
                          void *to,
                          size_t to_x,
                          size_t to_y,
                          size_t to_pitch,
                          const void *from,
                          size_t from_x,
                          size_t from_y,
                          size_t from_pitch);

/**
 * As `GOMP_OFFLOAD_memcpy2d`, for `slices` slices that lie `to_rows` and `from_rows` rows apart.
 *
 * # Safety
 * The rows on the host are valid for their use.
 */
int GOMP_OFFLOAD_memcpy3d(int to_device,
                          int from_device,
                          size_t row_bytes,
                          size_t rows,
                          size_t slices,
                          void *to,
                          size_t to_x,
                          size_t to_y,
                          size_t to_z,
                          size_t to_pitch,
                          size_t to_rows,
                          const void *from,
                          size_t from_x,
                          size_t from_y,
                          size_t from_z,
                          size_t from_pitch,
                          size_t from_rows);

size_t GOMP_OFFLOAD_session_size(void);

/**
 * Starts a session with no table.
 *
 * # Safety
 * `session` has `GOMP_OFFLOAD_session_size ()` writable bytes, aligned to 16.
 */
void GOMP_OFFLOAD_session_start(struct gomp_offload_session *session, int _device);

/**
 * Gives room for a table that will travel with the kernel's arguments, or null.
 *
 * # Safety
 * `session` has been started, and no other thread is using it.
 */
void **GOMP_OFFLOAD_session_allocate_target_var_table(struct gomp_offload_session *session,
                                                      size_t size);

/**
 * Names a table on the device, which may be null.
 *
 * # Safety
 * `session` has been started, and no other thread is using it.
 */
void GOMP_OFFLOAD_session_set_target_var_table(struct gomp_offload_session *session, void **table);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* LIBGOMP_PLUGIN_GCN_H */
