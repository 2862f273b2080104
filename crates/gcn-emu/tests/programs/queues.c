/* Ordering, concurrency, scratch and errors on AQL queues.  */

#include "harness.h"

#include <pthread.h>
#include <time.h>

enum { BARRIER_BIT = 1 << HSA_PACKET_HEADER_BARRIER, WAVE = 64 };

static hsa_kernel_dispatch_packet_t
in_waves (hsa_kernel_dispatch_packet_t packet, int groups, int waves_per_group)
{
  packet.workgroup_size_x = waves_per_group * WAVE;
  packet.grid_size_x = groups * waves_per_group * WAVE;
  return packet;
}

/* Gives the GPU ample chance to do what it should not.  */
static void
expect_still_pending (hsa_signal_t signal)
{
  hsa_queue_t *other = new_queue ();
  for (int i = 0; i < 5; i++)
    wait_for (launch (other, "answer", shared_alloc (4), NULL));
  OK (hsa_queue_destroy (other));
  CHECK (hsa_signal_load_scacquire (signal) == 1);
}

static void
kernels_run_together (void)
{
  start ();
  hsa_queue_t *first = new_queue (), *second = new_queue ();
  int *arrived = shared_alloc (4);
  /* No wave ends before all have started, and none of them sleeps.  */
  hsa_queue_t *queues[] = { first, first, second };
  hsa_signal_t done[3];
  for (int i = 0; i < 3; i++)
    {
      hsa_kernel_dispatch_packet_t packet
          = in_waves (dispatch ("gather", arrived, (void *) (3 * 4 * 2)), 4, 2);
      done[i] = submit (queues[i], &packet);
    }
  for (int i = 0; i < 3; i++)
    wait_for (done[i]);
  CHECK (*arrived == 3 * 4 * 2);
}

static void
copies_overlap_kernels (void)
{
  start ();
  volatile int *started = shared_alloc (4);
  int *flag = vram_alloc (0, 4), one = 1;
  OK (hsa_amd_memory_fill (flag, 0, 1));
  hsa_signal_t done = launch (new_queue (), "meet", started, flag);
  AWAIT (*started);
  OK (hsa_memory_copy (flag, &one, sizeof one));
  wait_for (done);
}

static void
barrier_bit_waits (void)
{
  start ();
  hsa_queue_t *queue = new_queue ();
  volatile int *words = shared_alloc (12), *go = &words[1], *result = &words[2];
  launch (queue, "meet", &words[0], go);
  hsa_kernel_dispatch_packet_t packet = dispatch ("copy_word", result, go);
  packet.header |= BARRIER_BIT;
  expect_still_pending (submit (queue, &packet));
  CHECK (hsa_queue_load_read_index_scacquire (queue) == 0);
  *go = 7;
  wait_for (packet.completion_signal);
  CHECK (*result == 7 && hsa_queue_load_read_index_scacquire (queue) == 2);
}

static void
barrier_packets_wait (void)
{
  start ();
  hsa_queue_t *queue = new_queue ();
  hsa_signal_t a = new_signal (), b = new_signal ();
  hsa_barrier_or_packet_t any = { .header = HSA_PACKET_TYPE_BARRIER_OR,
                                  .dep_signal = { [1] = a, [4] = b },
                                  .completion_signal = new_signal () };
  hsa_barrier_and_packet_t all = { .header = HSA_PACKET_TYPE_BARRIER_AND,
                                   .dep_signal = { a, b },
                                   .completion_signal = new_signal () };
  submit (queue, &any);
  submit (queue, &all);
  hsa_signal_t kernel = launch (queue, "answer", shared_alloc (4), NULL);
  expect_still_pending (any.completion_signal);
  hsa_signal_store_screlease (b, 0);
  wait_for (any.completion_signal);
  expect_still_pending (kernel);
  hsa_signal_store_screlease (a, 0);
  wait_for (kernel);
}

/* An upload, two kernels and a download, ordered on the device alone.  Returns
   the download's signal.  */
static hsa_signal_t
submit_chain (hsa_queue_t *queue, int *result, int *source, int *device, hsa_signal_t go)
{
  hsa_agent_t gpu = gpus[0].agent;
  hsa_signal_t sent = new_signal (), back = new_signal ();
  hsa_barrier_and_packet_t barrier = { .header = HSA_PACKET_TYPE_BARRIER_AND, .dep_signal = { sent } };
  hsa_kernel_dispatch_packet_t first = dispatch ("copy_word", &device[1], &device[0]);
  hsa_kernel_dispatch_packet_t second = dispatch ("copy_word", &device[2], &device[1]);
  second.header |= BARRIER_BIT;
  OK (hsa_amd_memory_async_copy (device, gpu, source, cpu, 4, 1, &go, sent));
  submit (queue, &barrier);
  submit (queue, &first);
  submit (queue, &second);
  OK (hsa_amd_memory_async_copy (result, cpu, &device[2], gpu, 4, 1, &second.completion_signal, back));
  return back;
}

static void
copies_and_kernels_wait_for_each_other (void)
{
  start ();
  hsa_queue_t *queue = new_queue ();
  int *source = shared_alloc (4), *result = shared_alloc (4), *device = vram_alloc (0, 12);
  for (int i = 1; i <= 5; i++)
    {
      hsa_signal_t go = new_signal (), back = submit_chain (queue, result, source, device, go);
      expect_still_pending (back);
      *source = i;
      hsa_signal_store_screlease (go, 0);
      wait_for (back);
      CHECK (*result == i);
    }
}

static double
seconds (void)
{
  struct timespec now;
  clock_gettime (CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

static void
doorbells_are_late_but_queued_work_is_not (void)
{
  static const double LATENCY = 0.1;
  enum { QUEUED = 50 };
  start ();
  hsa_queue_t *queue = new_queue ();
  int *source = shared_alloc (4), *result = shared_alloc (4), *device = vram_alloc (0, 12);
  hsa_kernel_dispatch_packet_t packet = dispatch ("gather", shared_alloc (4), NULL);
  packet.header |= BARRIER_BIT;
  hsa_signal_t open = new_signal (), copied = new_signal ();
  hsa_signal_store_screlease (open, 0);
  *source = 7;
  wait_for (submit_chain (queue, result, source, device, open));
  CHECK (*result == 7);

  int64_t trips = counter ("round_trips");
  double begun = seconds ();
  wait_for (launch (queue, "answer", result, NULL));
  CHECK (seconds () - begun >= LATENCY);
  OK (hsa_amd_memory_async_copy (device, gpus[0].agent, source, cpu, 4, 0, NULL, copied));
  wait_for (copied);
  CHECK (seconds () - begun >= 2 * LATENCY);
  CHECK (counter ("round_trips") == trips + 2);

  /* Only a pause of the host's as long as the latency can add a round trip.  */
  trips = counter ("round_trips");
  begun = seconds ();
  hsa_signal_store_screlease (packet.completion_signal, QUEUED);
  for (int i = 0; i < QUEUED; i++)
    submit (queue, &packet);
  hsa_signal_t back = submit_chain (queue, result, source, device, open);
  int pauses = (seconds () - begun) / LATENCY;
  wait_for (back);
  CHECK (hsa_signal_load_scacquire (packet.completion_signal) == 0);
  CHECK (counter ("round_trips") <= trips + 1 + pauses);
}

enum { PRODUCERS = 4, PACKETS = 300 };
static hsa_kernel_dispatch_packet_t common_packet;

static void *
produce (void *queue)
{
  for (int i = 0; i < PACKETS; i++)
    submit (queue, &common_packet);
  return NULL;
}

static void
racing_producers_wrap_the_ring (void)
{
  start ();
  hsa_queue_t *queue = new_queue ();
  int *count = shared_alloc (4);
  common_packet = dispatch ("gather", count, NULL);
  hsa_signal_store_screlease (common_packet.completion_signal, PRODUCERS * PACKETS);
  pthread_t threads[PRODUCERS];
  for (int i = 0; i < PRODUCERS; i++)
    CHECK (pthread_create (&threads[i], NULL, produce, queue) == 0);
  for (int i = 0; i < PRODUCERS; i++)
    pthread_join (threads[i], NULL);
  wait_for (common_packet.completion_signal);
  CHECK (*count == PRODUCERS * PACKETS && counter ("kernels") == *count);
}

/* More groups than there are scratch slots, first with scratch that the queue
   keeps, then with so much that it goes back after each dispatch.  */
static void
scratch_is_private (void)
{
  enum { GROUPS = 150 };
  static const uint32_t sizes[] = { 16, 16, 1024, 65536, 65536, 16 };
  enum { LAUNCHES = sizeof sizes / sizeof *sizes };
  start ();
  hsa_queue_t *queue = new_queue ();
  int *intact = shared_alloc (4);
  hsa_signal_t done[LAUNCHES];
  for (int i = 0; i < LAUNCHES; i++)
    {
      hsa_kernel_dispatch_packet_t packet
          = in_waves (dispatch ("keep_in_scratch", intact, NULL), GROUPS, 1);
      packet.private_segment_size = sizes[i];
      done[i] = submit (queue, &packet);
    }
  for (int i = 0; i < LAUNCHES; i++)
    wait_for (done[i]);
  CHECK (*intact == LAUNCHES * GROUPS * WAVE);
  CHECK (counter ("scratch_requests") == LAUNCHES - 1);
}

static void
dispatches_are_stamped (void)
{
  start ();
  hsa_queue_t *queue = new_queue ();
  OK (hsa_amd_profiling_set_profiler_enabled (queue, true));
  volatile int *words = shared_alloc (8);
  uint64_t before, during, after;
  /* The pauses outlast ROCr's error in converting between the clocks.  */
  OK (hsa_system_get_info (HSA_SYSTEM_INFO_TIMESTAMP, &before));
  usleep (2000);
  hsa_signal_t done = launch (queue, "meet", &words[0], &words[1]);
  AWAIT (words[0]);
  usleep (2000);
  OK (hsa_system_get_info (HSA_SYSTEM_INFO_TIMESTAMP, &during));
  usleep (2000);
  words[1] = 1;
  wait_for (done);
  usleep (2000);
  OK (hsa_system_get_info (HSA_SYSTEM_INFO_TIMESTAMP, &after));
  hsa_amd_profiling_dispatch_time_t time;
  OK (hsa_amd_profiling_get_dispatch_time (gpus[0].agent, done, &time));
  CHECK (before < time.start && time.start < during && during < time.end && time.end < after);
}

static void
new_code_replaces_old (void)
{
  start ();
  hsa_queue_t *queue = new_queue ();
  int *result = shared_alloc (4), reused = 0;
  hsa_kernel_dispatch_packet_t packet = dispatch ("answer", result, NULL);
  for (int i = 0; i < 6; i++)
    {
      hsa_executable_t executable = load (code_objects[i % 2]);
      uint64_t kernel = kernel_in (executable, "answer");
      reused += kernel == packet.kernel_object;
      packet.kernel_object = kernel;
      packet.completion_signal = new_signal ();
      wait_for (submit (queue, &packet));
      CHECK (*result == 1 + i % 2);
      OK (hsa_executable_destroy (executable));
    }
  CHECK (reused > 0);
}

static void
expect_error (hsa_kernel_dispatch_packet_t packet, int status)
{
  hsa_queue_t *queue = new_queue ();
  queue_error = HSA_STATUS_SUCCESS;
  submit (queue, &packet);
  AWAIT (queue_error);
  CHECK ((int) queue_error == status);
  CHECK (hsa_signal_load_scacquire (packet.completion_signal) == 1);
  OK (hsa_queue_destroy (queue));
}

#define EXPECT_ERROR(field, value, status)           \
  do                                                 \
    {                                                \
      hsa_kernel_dispatch_packet_t spoiled = packet; \
      spoiled.field = value;                         \
      expect_error (spoiled, status);                \
    }                                                \
  while (0)

static void
bad_packets_are_refused (void)
{
  start ();
  int *result = shared_alloc (4);
  hsa_kernel_dispatch_packet_t packet = dispatch ("answer", result, NULL);
  EXPECT_ERROR (header, HSA_PACKET_TYPE_AGENT_DISPATCH, HSA_STATUS_ERROR_INVALID_PACKET_FORMAT);
  EXPECT_ERROR (setup, 0, HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
  EXPECT_ERROR (grid_size_y, 2, HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
  EXPECT_ERROR (workgroup_size_x, 0, HSA_STATUS_ERROR_INVALID_ARGUMENT);
  EXPECT_ERROR (workgroup_size_x, 1025, HSA_STATUS_ERROR_INVALID_ARGUMENT);
  EXPECT_ERROR (group_segment_size, 65537, HSA_STATUS_ERROR_INVALID_ALLOCATION);
  EXPECT_ERROR (kernel_object, 0, HSA_STATUS_ERROR_INVALID_CODE_OBJECT);
  EXPECT_ERROR (kernarg_address, (char *) packet.kernarg_address + 8,
                HSA_STATUS_ERROR_INVALID_PACKET_FORMAT);
  CHECK (*result == 0);
  wait_for (submit (new_queue (), &packet));
  CHECK (*result == 1);
}

static void
bad_waves_stop_their_queue (void)
{
  start ();
  expect_error (dispatch ("trap", NULL, NULL), HSA_STATUS_ERROR_EXCEPTION);
  expect_error (dispatch ("answer", (void *) 0x00cd000000000000, NULL),
                HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION);
  hsa_kernel_dispatch_packet_t packet = dispatch ("illegal", NULL, NULL);
  expect_error (packet, HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION);

  int64_t entry;
  enum { ENTRY_FIELD = 16, PROLOGUE_BYTES = 16 };
  OK (hsa_memory_copy (&entry, (char *) packet.kernel_object + ENTRY_FIELD, sizeof entry));
  printf ("pc %#lx\n", packet.kernel_object + entry + PROLOGUE_BYTES);
}

static void
destroying_a_queue_stops_its_waves (void)
{
  start ();
  hsa_queue_t *queue = new_queue ();
  volatile int *arrived = shared_alloc (4);
  launch (queue, "gather", arrived, (void *) 2);
  AWAIT (*arrived);
  OK (hsa_queue_destroy (queue));
  int64_t instructions = counter ("wave_instructions");
  OK (hsa_amd_memory_pool_free ((void *) arrived));
  usleep (20000);
  CHECK (counter ("wave_instructions") == instructions && !faulted);
}

static void
queues_run_out_and_come_back (void)
{
  start ();
  hsa_queue_t *last = NULL, *refused;
  while (counter ("live_queues") < 3)
    last = new_queue ();
  CHECK (hsa_queue_create (gpus[0].agent, 64, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &refused)
         == HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  OK (hsa_queue_destroy (last));
  new_queue ();
}

static void
kernels_are_skipped (void)
{
  start ();
  wait_for (launch (new_queue (), "illegal", NULL, NULL));
  CHECK (counter ("kernels") == 1 && counter ("wave_instructions") == 0);
}

static void
kernels_are_not_interpreted (void)
{
  start ();
  expect_error ((hsa_kernel_dispatch_packet_t){
                  .header = HSA_PACKET_TYPE_KERNEL_DISPATCH,
                  .setup = 1,
                  .workgroup_size_x = 1, .workgroup_size_y = 1, .workgroup_size_z = 1,
                  .grid_size_x = 1, .grid_size_y = 1, .grid_size_z = 1,
                  .kernel_object = (uintptr_t) shared_alloc (PAGE),
                  .completion_signal = new_signal (),
                },
                HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION);
}

const struct test_case cases[] = {
  CASE (kernels_run_together),
  CASE (copies_overlap_kernels),
  CASE (barrier_bit_waits),
  CASE (barrier_packets_wait),
  CASE (copies_and_kernels_wait_for_each_other),
  CASE (doorbells_are_late_but_queued_work_is_not),
  CASE (racing_producers_wrap_the_ring),
  CASE (scratch_is_private),
  CASE (dispatches_are_stamped),
  CASE (new_code_replaces_old),
  CASE (bad_packets_are_refused),
  CASE (bad_waves_stop_their_queue),
  CASE (destroying_a_queue_stops_its_waves),
  CASE (queues_run_out_and_come_back),
  CASE (kernels_are_skipped),
  CASE (kernels_are_not_interpreted),
  { NULL, NULL },
};
