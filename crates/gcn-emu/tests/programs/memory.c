/* Copies, and what host and GPU may and may not touch.  */

#include "harness.h"

#include <sys/mman.h>

static void
fill_with_pattern (unsigned char *bytes, size_t size)
{
  for (size_t i = 0; i < size; i++)
    bytes[i] = i * 7 + i / 251;
}

static void
copy_by_engine (void *to, hsa_agent_t to_agent, const void *from, hsa_agent_t from_agent,
                size_t size)
{
  hsa_signal_t done = new_signal ();
  OK (hsa_amd_memory_async_copy (to, to_agent, from, from_agent, size, 0, NULL, done));
  wait_for (done);
}

/* Runs copy_word, which must fault in the page at ADDRESS and never complete.  */
static void
expect_fault (void *to, const void *from, const void *address, uint32_t reason)
{
  hsa_signal_t done = launch (new_queue (), "copy_word", to, from);
  AWAIT (faulted);
  CHECK (fault.virtual_address == ((uintptr_t) address & -PAGE));
  CHECK (fault.fault_reason_mask == reason);
  CHECK (fault.agent.handle == gpus[0].agent.handle);
  CHECK (hsa_signal_load_scacquire (done) == 1);
  CHECK (counter ("memory_faults") == 1);
}

static void
expect_absent (const void *address)
{
  expect_fault (shared_alloc (4), address, address, HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT);
}

static void
blits_copy_and_fill (void)
{
  enum { SIZE = 3 * MIB };
  start ();
  unsigned char *source = plain_pages (SIZE), *result = plain_pages (SIZE);
  char *first = vram_alloc (0, SIZE), *second = vram_alloc (0, SIZE);
  fill_with_pattern (source, SIZE);
  int64_t total = 0;
  for (size_t size = 1, skew = 0; size < SIZE - 8; size = size * 5 + 2, skew = (skew + 1) % 4)
    {
      memset (result, 0, SIZE);
      OK (hsa_memory_copy (first + skew, source + 1, size));
      OK (hsa_memory_copy (second + 2, first + skew, size));
      OK (hsa_memory_copy (result + 1, second + 2, size));
      CHECK (memcmp (result + 1, source + 1, size) == 0);
      CHECK (result[0] == 0 && result[size + 1] == 0);
      total += size;
    }
  CHECK (counter ("bytes_host_to_device") == total);
  CHECK (counter ("bytes_within_device") == total);
  CHECK (counter ("bytes_device_to_host") == total);

  OK (hsa_amd_memory_fill (first, 0, SIZE / 4));
  OK (hsa_amd_memory_fill (first + 4, 0x01020304, SIZE / 4 - 2));
  OK (hsa_memory_copy (result, first, SIZE));
  for (size_t i = 0; i < SIZE / 4; i++)
    CHECK (((uint32_t *) result)[i] == (i == 0 || i == SIZE / 4 - 1 ? 0 : 0x01020304));
  CHECK (counter ("kernels") == 0 && counter ("wave_instructions") == 0);
}

static void
copy_engine_waits_and_copies (void)
{
  enum { SIZE = 9 * MIB + 3 };
  start ();
  OK (hsa_amd_profiling_async_copy_enable (true));
  unsigned char *source = shared_alloc (SIZE), *result = shared_alloc (SIZE);
  void *device = vram_alloc (0, SIZE);
  hsa_signal_t go = new_signal (), sent = new_signal (), back = new_signal ();
  OK (hsa_amd_memory_async_copy (device, gpus[0].agent, source, cpu, SIZE, 1, &go, sent));
  OK (hsa_amd_memory_async_copy (result, cpu, device, gpus[0].agent, SIZE, 1, &sent, back));
  fill_with_pattern (source, SIZE);
  CHECK (hsa_signal_load_scacquire (sent) == 1);
  hsa_signal_store_screlease (go, 0);
  wait_for (back);
  CHECK (memcmp (result, source, SIZE) == 0);
  CHECK (counter ("sdma_transfers") >= 2 && counter ("blits") == 0);

  hsa_amd_profiling_async_copy_time_t out, in;
  OK (hsa_amd_profiling_get_async_copy_time (sent, &out));
  OK (hsa_amd_profiling_get_async_copy_time (back, &in));
  CHECK (out.start < out.end && in.start < in.end && out.start < in.start);
}

static void
copy_engine_copies_boxes (void)
{
  enum { X = 64, Y = 9, Z = 5 };
  start ();
  unsigned char (*source)[Y][X] = shared_alloc (X * Y * Z), result[Z][Y][2 * X];
  void *device = vram_alloc (0, sizeof result);
  fill_with_pattern (**source, X * Y * Z);
  OK (hsa_amd_memory_fill (device, 0, sizeof result / 4));

  hsa_pitched_ptr_t from = { source, X, X * Y }, to = { device, 2 * X, 2 * X * Y };
  hsa_dim3_t from_at = { 8, 1, 2 }, to_at = { 16, 3, 1 }, size = { 24, 4, 3 };
  hsa_signal_t done = new_signal ();
  OK (hsa_amd_memory_async_copy_rect (&to, &to_at, &from, &from_at, &size, gpus[0].agent,
                                      hsaHostToDevice, 0, NULL, done));
  wait_for (done);
  OK (hsa_memory_copy (result, device, sizeof result));
  for (int z = 0; z < Z; z++)
    for (int y = 0; y < Y; y++)
      for (int x = 0; x < 2 * X; x++)
        {
          bool inside = x >= 16 && x < 40 && y >= 3 && y < 7 && z >= 1 && z < 4;
          CHECK (result[z][y][x] == (inside ? source[z + 1][y - 2][x - 8] : 0));
        }
}

/* Prints the first and last words of a new block, as a kernel and as a copy read them.  */
static void
new_vram (void)
{
  start ();
  uint32_t *device = vram_alloc (0, 4 * MIB), *words = shared_alloc (8);
  wait_for (launch (new_queue (), "copy_word", &words[0], device));
  OK (hsa_memory_copy (&words[1], device + MIB - 1, 4));
  printf ("%x %x\n", words[0], words[1]);
}

static void
places_are_known (void)
{
  start ();
  CHECK (memory_at (vram_alloc (0, 8)) == 0);
  CHECK (memory_at (vram_alloc (1, 8)) == 1);
  CHECK (memory_at (shared_alloc (8)) == -1);
  CHECK (memory_at (plain_pages (8)) == -2);
  CHECK (counter ("no such counter") == -1);

  hsa_queue_t *queue = new_queue ();
  wait_for (launch (queue, "copy_word", vram_alloc (0, 4), shared_alloc (4)));
  CHECK (counter ("kernel_vram_accesses") == 1);
  /* The arguments, and the word.  */
  CHECK (counter ("kernel_host_accesses") == 2);
  CHECK (counter ("kernargs_in_host") == 1 && counter ("kernargs_in_vram") == 0);
}

static void
host_touches_vram (void)
{
  start ();
  volatile int *device = vram_alloc (0, 4);
  OK (hsa_amd_memory_fill ((void *) device, 1, 1));
  printf ("%d\n", *device);
}

static void
vram_runs_out_and_comes_back (void)
{
  start ();
  void *block = vram_alloc (0, 40 * MIB), *refused;
  CHECK (counter ("vram_bytes") >= 40 * MIB);
  CHECK (hsa_amd_memory_pool_allocate (gpus[0].vram, 40 * MIB, 0, &refused)
         == HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  OK (hsa_amd_memory_pool_free (block));
  vram_alloc (0, 40 * MIB);
}

static void
peers_copy_directly (void)
{
  start ();
  unsigned char *source = shared_alloc (MIB), *result = shared_alloc (MIB);
  void *near = vram_alloc (0, MIB), *far = vram_alloc (1, MIB);
  fill_with_pattern (source, MIB);
  hsa_agent_t both[] = { gpus[0].agent, gpus[1].agent };
  hsa_amd_memory_pool_access_t access;
  OK (hsa_amd_agent_memory_pool_get_info (both[0], gpus[1].vram,
                                          HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, &access));
  CHECK (access == HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT);
  OK (hsa_amd_agents_allow_access (2, both, NULL, near));
  OK (hsa_amd_agents_allow_access (2, both, NULL, far));
  copy_by_engine (near, both[0], source, cpu, MIB);
  copy_by_engine (far, both[1], near, both[0], MIB);
  copy_by_engine (result, cpu, far, both[1], MIB);
  CHECK (memcmp (result, source, MIB) == 0);
  CHECK (counter ("bytes_between_devices") == MIB);
  CHECK (counter ("bytes_host_to_device") == MIB && counter ("bytes_device_to_host") == MIB);
}

static void
strangers_cannot_map_each_other (void)
{
  start ();
  void *far = vram_alloc (1, MIB);
  hsa_amd_memory_pool_access_t access;
  OK (hsa_amd_agent_memory_pool_get_info (gpus[0].agent, gpus[1].vram,
                                          HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, &access));
  CHECK (access == HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED);
  CHECK (hsa_amd_agents_allow_access (1, &gpus[0].agent, NULL, far) != HSA_STATUS_SUCCESS);
  expect_absent (far);
}

static void
unmapped_host_memory_faults (void)
{
  start ();
  expect_absent ((char *) plain_pages (PAGE) + 100);
}

static void
freeing_under_a_wave_faults (void)
{
  start ();
  volatile int *started = shared_alloc (4);
  int *device = vram_alloc (0, 8 * MIB);
  OK (hsa_amd_memory_fill (device, 0, 1));
  launch (new_queue (), "meet", started, device);
  AWAIT (*started);
  OK (hsa_amd_memory_pool_free (device));
  AWAIT (faulted);
  CHECK (fault.virtual_address == (uintptr_t) device);
}

static void
pinning_refuses_read_only_pages (void)
{
  start ();
  void *pages = plain_pages (2 * PAGE), *pinned;
  CHECK (mprotect ((char *) pages + PAGE, PAGE, PROT_READ) == 0);
  CHECK (hsa_amd_memory_lock (pages, 2 * PAGE, NULL, 0, &pinned) != HSA_STATUS_SUCCESS);
  OK (hsa_amd_memory_lock (pages, PAGE, NULL, 0, &pinned));
  wait_for (launch (new_queue (), "answer", pinned, NULL));
  CHECK (*(int *) pages == 1);
}

static void
share (void *pages, size_t size, uint64_t read_only)
{
  hsa_amd_svm_attribute_pair_t attributes[] = {
    { HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, gpus[0].agent.handle },
    { HSA_AMD_SVM_ATTRIB_READ_ONLY, read_only },
  };
  OK (hsa_amd_svm_attributes_set (pages, size, attributes, 2));
}

static void
svm_attributes_open_pages (void)
{
  start ();
  int *open = plain_pages (2 * PAGE), *read_only = open + PAGE / sizeof *open;
  share (open, PAGE, false);
  share (read_only, PAGE, true);
  hsa_amd_svm_attribute_pair_t asked[] = {
    { HSA_AMD_SVM_ATTRIB_ACCESS_QUERY, gpus[0].agent.handle },
    { HSA_AMD_SVM_ATTRIB_READ_ONLY, 0 },
  };
  OK (hsa_amd_svm_attributes_get (read_only, PAGE, asked, 2));
  CHECK (asked[0].attribute == HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE && asked[1].value);

  *read_only = 42;
  wait_for (launch (new_queue (), "copy_word", open, read_only));
  CHECK (*open == 42);
  expect_fault (read_only, open, read_only, HSA_AMD_MEMORY_FAULT_READ_ONLY);
}

static void
svm_attributes_go_with_their_pages (void)
{
  start ();
  void *page = plain_pages (PAGE);
  share (page, PAGE, false);
  CHECK (memory_at (page) == -1);
  CHECK (munmap (page, PAGE) == 0);
  CHECK (mmap (page, PAGE, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == page);
  expect_absent (page);
}

static void
xnack_reaches_any_valid_page (void)
{
  static const int constant = 42;
  int on_stack = 0;
  start ();
  wait_for (launch (new_queue (), "copy_word", &on_stack, &constant));
  CHECK (on_stack == 42);
  expect_fault ((void *) &constant, &on_stack, &constant, HSA_AMD_MEMORY_FAULT_READ_ONLY);
}

static void
wild_address_faults (void)
{
  start ();
  expect_absent ((void *) 0x123456789ab0);
}

static void
a_large_bar_lets_the_host_in (void)
{
  start ();
  volatile int *device = vram_alloc (0, 8);
  OK (hsa_amd_agents_allow_access (1, &cpu, NULL, (void *) device));
  device[0] = 7;
  wait_for (launch (new_queue (), "copy_word", &device[1], &device[0]));
  CHECK (device[1] == 7 && memory_at ((void *) device) == 0);
}

const struct test_case cases[] = {
  CASE (a_large_bar_lets_the_host_in),
  CASE (blits_copy_and_fill),
  CASE (copy_engine_waits_and_copies),
  CASE (copy_engine_copies_boxes),
  CASE (new_vram),
  CASE (places_are_known),
  CASE (host_touches_vram),
  CASE (vram_runs_out_and_comes_back),
  CASE (peers_copy_directly),
  CASE (strangers_cannot_map_each_other),
  CASE (unmapped_host_memory_faults),
  CASE (freeing_under_a_wave_faults),
  CASE (pinning_refuses_read_only_pages),
  CASE (svm_attributes_open_pages),
  CASE (svm_attributes_go_with_their_pages),
  CASE (xnack_reaches_any_valid_page),
  CASE (wild_address_faults),
  { NULL, NULL },
};
