/* Kernels of several kinds, for measuring the emulator.  Each is compiled
   twice, for the device and for the host, which gives the right answer.
   A line of output has a kernel's name, the wave instructions that it took,
   the emulator's CPU seconds, and the process's peak memory in KiB.
   Arguments select kernels.  */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

/* SIDE is a power of two from the command line.  */
enum { N = SIDE * SIDE, RUN = 64 };

/* All values are small whole numbers, so no order of operations rounds.
   No kernel changes its inputs, so every round gives the same answer.  */
struct data
{
  double a[N], b[N], c[N];
  float x[N], y[N];
  int order[N], keys[N];
};

/* One team, so that libgomp's start-up is a small part of a kernel.  */
#define PRAGMA(...) _Pragma (#__VA_ARGS__)
#define TARGET(...) \
  PRAGMA (omp target teams distribute parallel for __VA_ARGS__ \
	  num_teams (1) if (target: offload))

static void
triad (struct data *d, int offload)
{
  double *a = d->a, *b = d->b, *c = d->c;
  TARGET (simd)
  for (int i = 0; i < N; i++)
    a[i] = b[i] + 3 * c[i];
}

static void
stencil (struct data *d, int offload)
{
  float *x = d->x, *y = d->y;
  TARGET ()
  for (int i = 1; i < SIDE - 1; i++)
#pragma omp simd
    for (int j = i * SIDE; j < (i + 1) * SIDE; j++)
      y[j] = 0.25f * (x[j - 1] + x[j + 1] + x[j - SIDE] + x[j + SIDE]);
}

/* Arithmetic and a condition, with little traffic.  */
static void
polynomial (struct data *d, int offload)
{
  float *x = d->x, *y = d->y;
  TARGET (simd)
  for (int i = 0; i < N; i++)
    {
      float t = x[i], u = i & 15;
      float p = (((t + 3) * t - 5) * t + 7) * t - u;
      float q = ((u - 2) * u + 9) * u + t;
      y[i] = (p > q ? t : u) * q + p;
    }
}

static void
openacc (struct data *d, int offload)
{
  double *a = d->a, *b = d->b, *c = d->c;
#pragma acc parallel loop gang worker num_gangs (1) \
  present (a[:N], b[:N], c[:N]) if (offload)
  for (int row = 0; row < N; row += 8 * SIDE)
#pragma acc loop vector
    for (int i = row; i < row + 8 * SIDE; i++)
      a[i] = b[i] * c[i] + b[i];
}

static void
gather (struct data *d, int offload)
{
  double *a = d->a, *b = d->b;
  int *order = d->order;
  TARGET (simd)
  for (int i = 0; i < N; i++)
    a[i] = b[order[i]];
}

static void
scatter (struct data *d, int offload)
{
  float *x = d->x, *y = d->y;
  int *order = d->order;
  TARGET (simd)
  for (int i = 0; i < N; i++)
    y[order[i]] = x[i];
}

/* A sparse matrix in ELLPACK form, with four entries in a row, times a vector.  */
static void
sparse (struct data *d, int offload)
{
  enum { ROWS = N / 4 };
  double *a = d->a, *b = d->b, *c = d->c;
  int *order = d->order;
#define TERM(k) c[k * ROWS + i] * b[order[k * ROWS + i]]
  TARGET (simd)
  for (int i = 0; i < ROWS; i++)
    a[i] = TERM (0) + TERM (1) + TERM (2) + TERM (3);
}

static void
sort (struct data *d, int offload)
{
  int *order = d->order, *keys = d->keys;
  TARGET ()
  for (int start = 0; start < N / 16; start += RUN)
    for (int i = start; i < start + RUN; i++)
      {
	int value = order[i], j = i;
	for (; j > start && keys[j - 1] > value; j--)
	  keys[j] = keys[j - 1];
	keys[j] = value;
      }
}

/* Double precision in one lane.  */
static void
recurrence (struct data *d, int offload)
{
  double *a = d->a, *b = d->b;
  TARGET ()
  for (int start = 0; start < N; start += SIDE)
    {
      double sum = 0;
      for (int i = start; i < start + SIDE; i++)
	a[i] = sum = sum > 100 ? b[i] - sum : 2 * sum + b[i];
    }
}

/* Little but libgomp's start-up, which is calls and barriers.  */
static void
launch (struct data *d, int offload)
{
  int *keys = d->keys;
  TARGET ()
  for (int i = 0; i < RUN; i++)
    keys[i] = i;
}

static const struct kernel
{
  const char *name;
  void (*run) (struct data *, int offload);
  int rounds;
} kernels[] = {
#ifdef _OPENACC
  { "openacc", openacc, 20 },
#else
  { "triad", triad, 20 },
  { "stencil", stencil, 20 },
  { "polynomial", polynomial, 20 },
  { "gather", gather, 20 },
  { "scatter", scatter, 20 },
  { "sparse", sparse, 20 },
  { "sort", sort, 2 },
  { "recurrence", recurrence, 2 },
  { "launch", launch, 100 },
#endif
};

static double
seconds_of (clockid_t clock)
{
  struct timespec now;
  clock_gettime (clock, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

/* This thread is left out, since ROCr makes it spin while it waits.  */
static double
cpu_seconds (void)
{
  double own = seconds_of (CLOCK_THREAD_CPUTIME_ID);
  return seconds_of (CLOCK_PROCESS_CPUTIME_ID) - own;
}

static void
measure (const struct kernel *kernel)
{
  static struct data expected, found;
  struct data *d = &found;
  int64_t (*counter) (const char *) = dlsym (RTLD_DEFAULT, "gcn_emu_counter");
  for (unsigned i = 0; i < N; i++)
    {
      /* A permutation, in which neighbours lie far apart.  */
      unsigned mixed = i * 40503 % N;
      d->order[i] = (mixed ^ mixed >> 9) * 2654435761u % N;
      d->x[i] = d->b[i] = i % 31;
      d->y[i] = d->c[i] = i % 17;
      d->keys[i] = d->a[i] = 0;
    }
  expected = found;
  kernel->run (&expected, 0);
  /* Each array has an allocation of its own, as in a real program.  */
  char *bounds[] = { (char *) d->a, (char *) d->b, (char *) d->c,
		     (char *) d->x, (char *) d->y, (char *) d->order,
		     (char *) d->keys, (char *) (d + 1) };
  enum { ARRAYS = sizeof bounds / sizeof *bounds - 1 };
  for (int i = 0; i < ARRAYS; i++)
    {
      char *array = bounds[i];
#pragma omp target enter data map (to : array[:bounds[i + 1] - array])
#pragma acc enter data copyin (array[:bounds[i + 1] - array])
    }
  /* This run loads and decodes the code.  */
  kernel->run (d, 1);
  int64_t instructions = counter ("wave_instructions");
  double start = cpu_seconds ();
  for (int round = 0; round < kernel->rounds; round++)
    kernel->run (d, 1);
  double seconds = cpu_seconds () - start;
  instructions = counter ("wave_instructions") - instructions;
  for (int i = 0; i < ARRAYS; i++)
    {
      char *array = bounds[i];
#pragma omp target exit data map (from : array[:bounds[i + 1] - array])
#pragma acc exit data copyout (array[:bounds[i + 1] - array])
    }
  if (instructions == 0 || memcmp (&expected, &found, sizeof found) != 0)
    {
      fprintf (stderr, "%s gave a wrong answer, or did not offload\n",
	       kernel->name);
      exit (1);
    }
  struct rusage usage;
  getrusage (RUSAGE_SELF, &usage);
  printf ("%s %lld %f %ld\n", kernel->name, (long long) instructions, seconds,
	  usage.ru_maxrss);
}

int
main (int argc, char **argv)
{
  for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
    {
      int is_wanted = argc == 1;
      for (int word = 1; word < argc; word++)
	is_wanted |= strcmp (argv[word], kernels[i].name) == 0;
      if (is_wanted)
	measure (&kernels[i]);
    }
}
