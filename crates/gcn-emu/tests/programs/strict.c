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
  device = vram_alloc (0, PAGE);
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

/* A kernel that runs until `finish' is called.  */
static volatile int *words;
static hsa_kernel_dispatch_packet_t waiter;

static void
start_waiter (uint32_t scratch)
{
  prepare ();
  words = shared_alloc (8);
  waiter = dispatch ("meet", &words[0], &words[1]);
  waiter.private_segment_size = scratch;
  submit (queue, &waiter);
  AWAIT (words[0]);
}

static void
finish (void)
{
  words[1] = 1;
  wait_for (waiter.completion_signal);
}

static void
arguments_changed (void)
{
  start_waiter (0);
  *(void **) waiter.kernarg_address = NULL;
  finish ();
}

static void
slot_changed (void)
{
  start_waiter (0);
  ((hsa_kernel_dispatch_packet_t *) queue->base_address)->grid_size_x = 2;
  finish ();
}

static void
slot_is_given_back_at_once (void)
{
  start_waiter (0);
  CHECK (hsa_queue_load_read_index_scacquire (queue) == 1);
  finish ();
}

static void
share_signal (int count)
{
  start_waiter (0);
  hsa_signal_store_relaxed (waiter.completion_signal, count);
  writer.completion_signal = waiter.completion_signal;
  submit (queue, &writer);
  AWAIT (hsa_signal_load_scacquire (waiter.completion_signal) < count);
  words[1] = 1;
  AWAIT (hsa_signal_load_scacquire (waiter.completion_signal) < count - 1);
}

static void
signal_reused (void)
{
  share_signal (1);
}

static void
signal_counts_two_packets (void)
{
  share_signal (2);
}

static void
finish_unwatched (void)
{
  words[1] = 1;
  writer.header |= 1 << HSA_PACKET_HEADER_BARRIER;
  run (queue, writer);
}

static void
signal_completed_early (void)
{
  start_waiter (0);
  hsa_signal_store_relaxed (waiter.completion_signal, 0);
  finish_unwatched ();
}

static void
signal_destroyed (void)
{
  start_waiter (0);
  OK (hsa_signal_destroy (waiter.completion_signal));
  finish_unwatched ();
}

static void
scratch_grows_under_a_kernel (void)
{
  start_waiter (16);
  writer.private_segment_size = 4096;
  submit (queue, &writer);
  /* The emulator attends to older queues first.  */
  run (new_queue (), dispatch ("answer", host, NULL));
  finish ();
  wait_for (writer.completion_signal);
}

static void
scratch_grows_beside_a_kernel_that_has_none (void)
{
  start_waiter (0);
  writer.private_segment_size = 4096;
  run (queue, writer);
  finish ();
}

/* Starts a kernel that sets device[0], tells the host, and copies device[1] to
   device[2] when the host has answered.  */
static void
start_talker (void)
{
  prepare ();
  words = shared_alloc (8);
  waiter = dispatch ("talk", device, words);
  submit (queue, &waiter);
  AWAIT (words[0]);
}

static void
fence_from_another_queue (void)
{
  hsa_barrier_and_packet_t barrier
      = { .header = HSA_PACKET_TYPE_BARRIER_AND
                    | scope ("ACQUIRE") << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE
                    | scope ("RELEASE") << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE,
          .completion_signal = new_signal () };
  wait_for (submit (new_queue (), &barrier));
}

static void
running_kernel_to_engine (void)
{
  start_talker ();
  fence_from_another_queue ();
  copy_by_engine (host, cpu, device, gpus[0].agent);
  CHECK (*host == 1);
  finish ();
}

static void
engine_to_running_kernel (void)
{
  start_talker ();
  host[1] = 7;
  copy_by_engine (&device[1], gpus[0].agent, &host[1], cpu);
  fence_from_another_queue ();
  finish ();
  copy_by_engine (host, cpu, &device[2], gpus[0].agent);
  CHECK (*host == 7);
}

/* ROCr's copy kernels share the running kernel's caches.  */
static void
copy_kernels_and_a_running_kernel (void)
{
  start_talker ();
  OK (hsa_memory_copy (host, device, 4));
  CHECK (*host == 1);
  host[1] = 7;
  OK (hsa_memory_copy (&device[1], &host[1], 4));
  finish ();
  copy_by_engine (host, cpu, &device[2], gpus[0].agent);
  CHECK (*host == 7);
}

/* With a large BAR.  */
static void
kernel_to_host (void)
{
  prepare ();
  OK (hsa_amd_agents_allow_access (1, &cpu, NULL, device));
  run (queue, writer);
  printf ("neighbour holds %d\n", *(volatile int *) &device[1]);
  fflush (stdout);
  writer.completion_signal = new_signal ();
  run (queue, writer);
  CHECK (*(volatile int *) device == 1);
}

/* With a large BAR.  */
static void
host_to_kernel (void)
{
  prepare ();
  OK (hsa_amd_agents_allow_access (1, &cpu, NULL, device));
  for (int i = 0; i < 3; i++)
    {
      /* The second time, it is the neighbour that has changed.  */
      device[i == 1] = 5 + i;
      reader.completion_signal = new_signal ();
      run (queue, reader);
      printf ("read %d\n", *host);
      fflush (stdout);
    }
  CHECK (*host == 7);
}

/* With two GPUs that are peers.  */
static void
kernel_to_peer (void)
{
  prepare ();
  hsa_agent_t both[] = { gpus[0].agent, gpus[1].agent };
  OK (hsa_amd_agents_allow_access (2, both, NULL, device));
  gpus[0] = (struct gpu){ both[1], gpus[1].vram };
  hsa_queue_t *peers_queue = new_queue ();
  reader.kernel_object = kernel_in (load (code_objects[0]), "copy_word");
  run (queue, writer);
  run (peers_queue, reader);
  CHECK (*host == 1);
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
  words = shared_alloc (8);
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
  CASE (slot_is_given_back_at_once),
  CASE (signal_reused),
  CASE (signal_counts_two_packets),
  CASE (signal_completed_early),
  CASE (signal_destroyed),
  CASE (scratch_grows_under_a_kernel),
  CASE (scratch_grows_beside_a_kernel_that_has_none),
  CASE (running_kernel_to_engine),
  CASE (engine_to_running_kernel),
  CASE (copy_kernels_and_a_running_kernel),
  CASE (kernel_to_host),
  CASE (host_to_kernel),
  CASE (kernel_to_peer),
  CASE (profiling_starts_too_late),
  CASE (copies_wait_for_wave_slots),
  { NULL, NULL },
};
