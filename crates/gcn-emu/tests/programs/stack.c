/* Two regions: one with a fixed frame, and one in which a single thread recurses.
   Each prints how far apart its first and its last local variable lie.  */

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#pragma omp declare target
__attribute__ ((noipa)) static long
descend (int levels)
{
  volatile char frame[1000];
  long deepest = levels ? descend (levels - 1) : (long) &frame[999];
  frame[0] = 0;
  return deepest;
}
#pragma omp end declare target

int
main (int argc, char **argv)
{
  int levels = atoi (argv[1]);
  long span;
#pragma omp target map(from : span)
  {
    volatile char first;
    span = descend (0) - (long) &first;
  }
  printf ("%ld\n", span);

#pragma omp target teams num_teams(2) map(from : span)
  {
    volatile char first;
    if (omp_get_team_num () == 1)
      span = descend (levels) - (long) &first;
  }
  printf ("%ld\n", span);
  return 0;
}
