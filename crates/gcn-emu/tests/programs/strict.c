/* What --strict refuses.  RELEASE and ACQUIRE in the environment give the scopes
   of the fences between a writer and a reader: 0 none, 1 agent, 2 system.  */

#include "harness.h"

#include <pthread.h>

static hsa_kernel_dispatch_packet_t
fenced (hsa_kernel_dispatch_packet_t packet, int acquire, int release)
{
  packet.header = HSA_PACKET_TYPE_KERNEL_DISPATCH
                  | acquire << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE
                  | release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
  return packet;
}

static int
scope (const char *name)
{
  return atoi (getenv (name));
}

static void
run (hsa_queue_t *queue, hsa_kernel_dispatch_packet_t packet)
{
  wait_for (submit (queue, &packet));
}

static void
copy_by_engine (void *to, hsa_agent_t to_agent, const void *from, hsa_agent_t from_agent)
{
  hsa_signal_t done = new_signal ();
  OK (hsa_amd_memory_async_copy (to, to_agent, from, from_agent, 4, 0, NULL, done));
  wait_for (done);
}

/* Everything is made beforehand, since loading code makes fences of its own.  */
static hsa_queue_t *queue;
static int *device, *host;
static hsa_kernel_dispatch_packet_t writer, reader;

static void
prepare (void)
{
  start ();
  queue = new_queue ();
  device = vram_alloc (0, 8);
  host = shared_alloc (8);
  writer = fenced (dispatch ("answer", device, NULL), 2, scope ("RELEASE"));
  reader = fenced (dispatch ("copy_word", host, device), scope ("ACQUIRE"), 2);
  copy_by_engine (&device[1], gpus[0].agent, host, cpu);
  copy_by_engine (host, cpu, &device[1], gpus[0].agent);
}

static void
kernel_to_kernel (void)
{
  prepare ();
  run (queue, writer);
  run (queue, reader);
  CHECK (*host == 1);
}

static void
kernel_to_engine (void)
{
  prepare ();
  run (queue, writer);
  /* The neighbouring word is free to use.  */
  copy_by_engine (host, cpu, &device[1], gpus[0].agent);
  puts ("neighbour read");
  fflush (stdout);
  copy_by_engine (host, cpu, device, gpus[0].agent);
  CHECK (*host == 1);
}

static void
engine_over_kernel (void)
{
  prepare ();
  run (queue, writer);
  copy_by_engine (device, gpus[0].agent, host, cpu);
}

static void
engine_to_kernel (void)
{
  prepare ();
  host[1] = 7;
  copy_by_engine (device, gpus[0].agent, &host[1], cpu);
  run (queue, reader);
  CHECK (*host == 7);
}

static void
a_later_barrier_releases (void)
{
  prepare ();
  hsa_barrier_and_packet_t barrier
      = { .header = HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER
                    | HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE,
          .completion_signal = new_signal () };
  submit (queue, &writer);
  wait_for (submit (queue, &barrier));
  copy_by_engine (host, cpu, device, gpus[0].agent);
  CHECK (*host == 1);
}

static void
arguments_reused (void)
{
  prepare ();
  hsa_kernel_dispatch_packet_t packet = dispatch ("answer", &host[0], NULL);
  run (queue, packet);
  *(int **) packet.kernarg_address = &host[1];
  packet.completion_signal = new_signal ();
  run (queue, fenced (packet, scope ("ACQUIRE"), 2));
  CHECK (host[1] == 1);
}

static void
spoil_while_running (bool arguments)
{
  prepare ();
  volatile int *words = shared_alloc (8);
  hsa_kernel_dispatch_packet_t packet = dispatch ("meet", &words[0], &words[1]);
  submit (queue, &packet);
  AWAIT (words[0]);
  if (arguments)
    *(void **) packet.kernarg_address = NULL;
  else
    ((hsa_kernel_dispatch_packet_t *) queue->base_address)->grid_size_x = 2;
  words[1] = 1;
  wait_for (packet.completion_signal);
}

static void
arguments_changed (void)
{
  spoil_while_running (true);
}

static void
slot_changed (void)
{
  spoil_while_running (false);
}

static void
profiling_starts_too_late (void)
{
  prepare ();
  run (queue, writer);
  OK (hsa_amd_profiling_set_profiler_enabled (queue, true));
  run (queue, reader);
  /* The start and the end in amd_signal_t.  */
  const uint64_t *stamps = (const uint64_t *) reader.completion_signal.handle + 4;
  CHECK (stamps[0] == 0 && stamps[1] == 0);
}

/* ROCr always fills memory by a kernel.  */
static void *
fill (void *)
{
  OK (hsa_amd_memory_fill (device, 0, 1));
  return NULL;
}

/* For one compute unit, which has room for 40 waves.  */
static void
copies_wait_for_wave_slots (void)
{
  prepare ();
  volatile int *words = shared_alloc (8);
  for (int waves = 39; waves <= 40; waves++)
    {
      hsa_kernel_dispatch_packet_t packet = dispatch ("meet", &words[0], &words[1]);
      packet.grid_size_x = waves;
      words[0] = words[1] = 0;
      submit (queue, &packet);
      AWAIT (words[0]);
      int64_t blits = counter ("blits");
      pthread_t filler;
      CHECK (pthread_create (&filler, NULL, fill, NULL) == 0);
      if (waves == 40)
        {
          usleep (50000);
          CHECK (counter ("blits") == blits);
          words[1] = 1;
        }
      pthread_join (filler, NULL);
      CHECK (counter ("blits") == blits + 1);
      words[1] = 1;
      wait_for (packet.completion_signal);
    }
}

const struct test_case cases[] = {
  CASE (kernel_to_kernel),
  CASE (kernel_to_engine),
  CASE (engine_over_kernel),
  CASE (engine_to_kernel),
  CASE (a_later_barrier_releases),
  CASE (arguments_reused),
  CASE (arguments_changed),
  CASE (slot_changed),
  CASE (profiling_starts_too_late),
  CASE (copies_wait_for_wave_slots),
  { NULL, NULL },
};
