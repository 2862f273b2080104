/* Helpers for programs that drive the emulated GPU through ROCr.

   A program is a table of cases.  Its first argument names the case to run, and
   the others are code objects made from kernels.s.  */

#ifndef HARNESS_H
#define HARNESS_H

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) \
  ((condition) ? (void) 0 : fail (__FILE__, __LINE__, #condition))
#define OK(call) CHECK ((call) == HSA_STATUS_SUCCESS)
#define CASE(name) { #name, name }

/* Waits for something that another thread or the GPU will bring about.  */
#define AWAIT(condition) \
  while (!(condition))   \
  usleep (100)

enum { PAGE = 4096, MIB = 1 << 20 };

struct test_case
{
  const char *name;
  void (*run) (void);
};

/* Each program defines this, ending it with a null name.  */
extern const struct test_case cases[];

struct gpu
{
  hsa_agent_t agent;
  hsa_amd_memory_pool_t vram;
};

/* Set by start.  */
extern struct gpu gpus[];
extern int gpu_count;
extern hsa_agent_t cpu;

extern char **code_objects;

/* The last error on any queue, and the last memory fault.  */
extern _Atomic hsa_status_t queue_error;
extern _Atomic bool faulted;
extern hsa_amd_gpu_memory_fault_info_t fault;

_Noreturn void fail (const char *file, int line, const char *what);

/* Initialises ROCr and finds the agents.  */
void start (void);

int64_t counter (const char *name);
int memory_at (const void *address);

/* Zeroed host memory that every GPU can access.  */
void *shared_alloc (size_t size);
void *vram_alloc (int gpu, size_t size);
/* Pages that ROCr knows nothing of.  */
void *plain_pages (size_t size);

hsa_signal_t new_signal (void);
void wait_for (hsa_signal_t signal);

/* These three work on GPU 0.  */
hsa_queue_t *new_queue (void);
hsa_executable_t load (const char *path);
uint64_t kernel_in (hsa_executable_t executable, const char *name);

/* One work-item of a kernel from the first code object, with a new signal.  */
hsa_kernel_dispatch_packet_t dispatch (const char *kernel, const volatile void *first,
                                       const volatile void *second);

/* Adds any 64-byte packet to a queue, and returns its completion signal.  */
hsa_signal_t submit (hsa_queue_t *queue, const void *packet);

/* Submits a dispatch as it comes from `dispatch'.  */
hsa_signal_t launch (hsa_queue_t *queue, const char *kernel, const volatile void *first,
                     const volatile void *second);

#endif
