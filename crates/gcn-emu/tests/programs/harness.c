#define _GNU_SOURCE
#include "harness.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>

struct gpu gpus[16];
int gpu_count;
hsa_agent_t cpu;
char **code_objects;
_Atomic hsa_status_t queue_error;
_Atomic bool faulted;
hsa_amd_gpu_memory_fault_info_t fault;

static hsa_amd_memory_pool_t host_pool;
static hsa_executable_t first_executable;

void
fail (const char *file, int line, const char *what)
{
  fprintf (stderr, "%s:%d: failed: %s\n", file, line, what);
  _exit (1);
}

static hsa_status_t
take_first_global_pool (hsa_amd_memory_pool_t pool, void *result)
{
  hsa_amd_segment_t segment;
  OK (hsa_amd_memory_pool_get_info (pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment));
  if (segment != HSA_AMD_SEGMENT_GLOBAL)
    return HSA_STATUS_SUCCESS;
  *(hsa_amd_memory_pool_t *) result = pool;
  return HSA_STATUS_INFO_BREAK;
}

static hsa_status_t
note_agent (hsa_agent_t agent, void *)
{
  hsa_device_type_t type;
  hsa_amd_memory_pool_t pool;
  OK (hsa_agent_get_info (agent, HSA_AGENT_INFO_DEVICE, &type));
  CHECK (hsa_amd_agent_iterate_memory_pools (agent, take_first_global_pool, &pool)
         == HSA_STATUS_INFO_BREAK);
  if (type == HSA_DEVICE_TYPE_GPU)
    gpus[gpu_count++] = (struct gpu){ agent, pool };
  else
    {
      cpu = agent;
      host_pool = pool;
    }
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t
note_fault (const hsa_amd_event_t *event, void *)
{
  CHECK (event->event_type == HSA_AMD_GPU_MEMORY_FAULT_EVENT);
  fault = event->memory_fault;
  faulted = true;
  return HSA_STATUS_SUCCESS;
}

void
start (void)
{
  gpu_count = 0;
  first_executable.handle = 0;
  OK (hsa_init ());
  OK (hsa_iterate_agents (note_agent, NULL));
  OK (hsa_amd_register_system_event_handler (note_fault, NULL));
  CHECK (gpu_count > 0);
}

int64_t
counter (const char *name)
{
  int64_t (*function) (const char *) = dlsym (RTLD_DEFAULT, "gcn_emu_counter");
  CHECK (function);
  return function (name);
}

int
memory_at (const void *address)
{
  int (*function) (const void *) = dlsym (RTLD_DEFAULT, "gcn_emu_memory_at");
  CHECK (function);
  return function (address);
}

void *
shared_alloc (size_t size)
{
  void *block;
  hsa_agent_t agents[16];
  for (int i = 0; i < gpu_count; i++)
    agents[i] = gpus[i].agent;
  OK (hsa_amd_memory_pool_allocate (host_pool, size, 0, &block));
  OK (hsa_amd_agents_allow_access (gpu_count, agents, NULL, block));
  return memset (block, 0, size);
}

void *
vram_alloc (int gpu, size_t size)
{
  void *block;
  OK (hsa_amd_memory_pool_allocate (gpus[gpu].vram, size, 0, &block));
  return block;
}

void *
plain_pages (size_t size)
{
  void *pages = mmap (NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK (pages != MAP_FAILED);
  return pages;
}

hsa_signal_t
new_signal (void)
{
  hsa_signal_t signal;
  OK (hsa_signal_create (1, 0, NULL, &signal));
  return signal;
}

void
wait_for (hsa_signal_t signal)
{
  while (hsa_signal_wait_scacquire (signal, HSA_SIGNAL_CONDITION_LT, 1, UINT64_MAX,
                                    HSA_WAIT_STATE_BLOCKED) > 0)
    continue;
}

static void
note_queue_error (hsa_status_t status, hsa_queue_t *, void *)
{
  queue_error = status;
}

hsa_queue_t *
new_queue (void)
{
  hsa_queue_t *queue;
  OK (hsa_queue_create (gpus[0].agent, 64, HSA_QUEUE_TYPE_MULTI, note_queue_error, NULL,
                        UINT32_MAX, UINT32_MAX, &queue));
  return queue;
}

hsa_executable_t
load (const char *path)
{
  hsa_code_object_reader_t reader;
  hsa_executable_t executable;
  int file = open (path, O_RDONLY);
  OK (hsa_code_object_reader_create_from_file (file, &reader));
  OK (hsa_executable_create_alt (HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL,
                                 &executable));
  OK (hsa_executable_load_agent_code_object (executable, gpus[0].agent, reader, NULL, NULL));
  OK (hsa_executable_freeze (executable, NULL));
  OK (hsa_code_object_reader_destroy (reader));
  close (file);
  return executable;
}

uint64_t
kernel_in (hsa_executable_t executable, const char *name)
{
  char descriptor[64];
  hsa_executable_symbol_t symbol;
  uint64_t object;
  snprintf (descriptor, sizeof descriptor, "%s.kd", name);
  OK (hsa_executable_get_symbol_by_name (executable, descriptor, &gpus[0].agent, &symbol));
  OK (hsa_executable_symbol_get_info (symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &object));
  return object;
}

hsa_kernel_dispatch_packet_t
dispatch (const char *kernel, const volatile void *first, const volatile void *second)
{
  if (!first_executable.handle)
    first_executable = load (code_objects[0]);
  const volatile void **arguments = shared_alloc (32);
  arguments[0] = first;
  arguments[1] = second;
  return (hsa_kernel_dispatch_packet_t){
    .header = HSA_PACKET_TYPE_KERNEL_DISPATCH
              | HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE
              | HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE,
    .setup = 1,
    .workgroup_size_x = 1, .workgroup_size_y = 1, .workgroup_size_z = 1,
    .grid_size_x = 1, .grid_size_y = 1, .grid_size_z = 1,
    .kernel_object = kernel_in (first_executable, kernel),
    .kernarg_address = arguments,
    .completion_signal = new_signal (),
  };
}

hsa_signal_t
submit (hsa_queue_t *queue, const void *packet)
{
  uint32_t words[16];
  hsa_signal_t completion;
  memcpy (words, packet, sizeof words);
  memcpy (&completion, &words[14], sizeof completion);

  uint64_t index = hsa_queue_add_write_index_scacq_screl (queue, 1);
  AWAIT (index - hsa_queue_load_read_index_scacquire (queue) < queue->size);
  uint32_t *slot = (uint32_t *) queue->base_address + index % queue->size * 16;
  memcpy (slot + 1, words + 1, sizeof words - sizeof words[0]);
  __atomic_store_n (slot, words[0], __ATOMIC_RELEASE);
  hsa_signal_store_screlease (queue->doorbell_signal, index);
  return completion;
}

hsa_signal_t
launch (hsa_queue_t *queue, const char *kernel, const volatile void *first,
        const volatile void *second)
{
  hsa_kernel_dispatch_packet_t packet = dispatch (kernel, first, second);
  return submit (queue, &packet);
}

int
main (int argc, char **argv)
{
  CHECK (argc >= 2);
  code_objects = argv + 2;
  const struct test_case *chosen = cases;
  while (chosen->name && strcmp (chosen->name, argv[1]) != 0)
    chosen++;
  CHECK (chosen->name);
  chosen->run ();
  puts ("passed");
  return 0;
}
