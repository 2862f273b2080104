/* A program for gcn-run.  */

#pragma omp declare target
#include <stdio.h>

int
main (int argc, char **argv)
{
  printf ("%d arguments, the last %s\n", argc, argv[argc - 1]);
  return 7;
}
#pragma omp end declare target
