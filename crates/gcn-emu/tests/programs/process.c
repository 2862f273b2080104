/* The life of a process: fork, signals, repeated start-up, and ways to end.  */

#include "harness.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>

static void
run_a_kernel (void)
{
  int *result = shared_alloc (4);
  hsa_queue_t *queue = new_queue ();
  wait_for (launch (queue, "answer", result, NULL));
  CHECK (*result == 1);
  OK (hsa_queue_destroy (queue));
}

static void
use_the_gpu (void)
{
  start ();
  run_a_kernel ();
}

static void
in_child (void (*body) (void))
{
  int status;
  pid_t child = fork ();
  if (child == 0)
    {
      body ();
      _exit (0);
    }
  CHECK (waitpid (child, &status, 0) == child && status == 0);
}

static int
entries_in (const char *path)
{
  int count = 0;
  DIR *directory = opendir (path);
  for (struct dirent *entry; (entry = readdir (directory));)
    count += entry->d_name[0] != '.';
  closedir (directory);
  return count;
}

static int driver;

static void
be_refused (void)
{
  uint32_t version[2];
  CHECK (ioctl (driver, _IOR ('K', 1, version), version) == -1 && errno == EBADF);
  CHECK (open ("/dev/kfd", O_RDWR) == -1);
}

static void
exec_afresh (void)
{
  execl ("/proc/self/exe", "process", "use_the_gpu", code_objects[0], NULL);
  CHECK (!"exec returned");
}

static void
children_get_their_own_driver_or_none (void)
{
  CHECK (entries_in ("/proc/self/task") == 1);
  in_child (use_the_gpu);
  use_the_gpu ();
  driver = open ("/dev/kfd", O_RDWR);
  in_child (be_refused);
  in_child (exec_afresh);
  run_a_kernel ();
}

static void
restarts_leak_nothing (void)
{
  int64_t first[5];
  for (int cycle = 0; cycle < 20; cycle++)
    {
      start ();
      hsa_queue_t *queue = new_queue ();
      void *block = vram_alloc (0, 4 * MIB);
      OK (hsa_amd_memory_fill (block, 0, MIB));
      OK (hsa_amd_memory_pool_free (block));
      OK (hsa_queue_destroy (queue));
      OK (hsa_shut_down ());

      int64_t now[] = { counter ("live_queues"), counter ("live_events"), counter ("live_buffers"),
                        counter ("vram_bytes"), entries_in ("/proc/self/fd") };
      if (cycle == 0)
        memcpy (first, now, sizeof first);
      CHECK (memcmp (first, now, sizeof first) == 0);
    }
  use_the_gpu ();
}

/* Scratch brings in ROCr's event thread as well as the emulator's own.  */
void
while_loading (void)
{
  start ();
  int *result = shared_alloc (4);
  hsa_kernel_dispatch_packet_t packet = dispatch ("answer", result, NULL);
  packet.private_segment_size = 16;
  wait_for (submit (new_queue (), &packet));
  CHECK (*result == 1);
}

static void
kernels_run_inside_dlopen (void)
{
  void *library = dlopen ("$ORIGIN/library.so", RTLD_NOW);
  CHECK (library && dlclose (library) == 0);
  CHECK (counter ("kernels") == 2);
}

static sigjmp_buf recovery;
static void *volatile faulting_address;

static void
recover (int, siginfo_t *info, void *)
{
  faulting_address = info->si_addr;
  siglongjmp (recovery, 1);
}

static void
crash (void)
{
  volatile char *page = plain_pages (PAGE);
  CHECK (mprotect ((void *) page, PAGE, PROT_NONE) == 0);
  if (!sigsetjmp (recovery, 1))
    *page = 1;
  CHECK (faulting_address == page);
}

static void
own_fault_handler_keeps_working (void)
{
  static char stack[16384];
  struct sigaction ours = { .sa_sigaction = recover, .sa_flags = SA_SIGINFO }, found;
  CHECK (sigaction (SIGSEGV, &ours, NULL) == 0);
  use_the_gpu ();
  crash ();

  CHECK (signal (SIGSEGV, SIG_DFL) == ours.sa_handler);
  run_a_kernel ();

  ours.sa_flags |= SA_ONSTACK;
  CHECK (sigaltstack (&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL) == 0);
  CHECK (sigaction (SIGSEGV, &ours, &found) == 0 && found.sa_handler == SIG_DFL);
  run_a_kernel ();
  crash ();
}

/* Prints how many requests start-up takes, and whether it worked.  */
static void
count_requests (void)
{
  hsa_status_t status = hsa_init ();
  printf ("%s after %ld\n", status == HSA_STATUS_SUCCESS ? "started" : "failed",
          counter ("driver_requests"));
}

static void
end_by_exit_handler (void)
{
  start ();
  atexit (run_a_kernel);
}

static void
end_by_underscore_exit (void)
{
  use_the_gpu ();
  _exit (3);
}

static void
end_by_abort (void)
{
  use_the_gpu ();
  abort ();
}

static void
do_nothing (int)
{
}

static void
end_by_handled_abort (void)
{
  use_the_gpu ();
  signal (SIGABRT, do_nothing);
  abort ();
}

static void
end_by_termination (void)
{
  use_the_gpu ();
  raise (SIGTERM);
}

const struct test_case cases[] = {
  CASE (use_the_gpu),
  CASE (children_get_their_own_driver_or_none),
  CASE (restarts_leak_nothing),
  CASE (kernels_run_inside_dlopen),
  CASE (own_fault_handler_keeps_working),
  CASE (count_requests),
  CASE (end_by_exit_handler),
  CASE (end_by_underscore_exit),
  CASE (end_by_abort),
  CASE (end_by_handled_abort),
  CASE (end_by_termination),
  { NULL, NULL },
};
