/* An OpenMP program for GCC's own plugin.  With UNIFIED or MANAGED defined, the
   device reaches the array through a pointer that was never mapped.  */

#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef UNIFIED
#pragma omp requires unified_shared_memory
#endif

enum { COUNT = 3000 };

int
main (void)
{
  long sum = 0;
  int on_host = 0;
#ifdef MANAGED
  int *squares = omp_alloc (COUNT * sizeof *squares, ompx_gnu_managed_mem_alloc);
#else
  int *squares = malloc (COUNT * sizeof *squares);
#endif

#if defined UNIFIED || defined MANAGED
  uintptr_t address = (uintptr_t) squares;
#define SQUARES ((int *) address)
#pragma omp target teams distribute parallel for reduction(+ : sum, on_host)
#else
#define SQUARES squares
#pragma omp target teams distribute parallel for reduction(+ : sum, on_host) \
    map(from : squares[:COUNT])
#endif
  for (int i = 0; i < COUNT; i++)
    {
      SQUARES[i] = i * i;
      sum += i;
      on_host += omp_is_initial_device ();
    }

#ifdef __clang__
  /* Debian's LLVM has no printf for the device.  */
#pragma omp target map(tofrom : on_host)
  on_host += omp_is_initial_device ();
#else
#pragma omp target
#endif
  printf ("sum %ld\n", sum);

  printf ("last %d, %d on the host\n", squares[COUNT - 1], on_host);
  return 0;
}
