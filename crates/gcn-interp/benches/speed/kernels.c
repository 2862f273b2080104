/* Leaf functions for the benchmark, compiled by GCC's offload compiler.
   Each works on the 64 KiB at DATA, and needs no relocations.  */

#pragma omp declare target

/* Branches, and loads and stores in one lane.  */
void
sort (int *data)
{
  unsigned state = 1;
  for (int i = 0; i < 1000; i++)
    {
      state = state * 1664525 + 1013904223;
      int value = state >> 8, j = i;
      for (; j > 0 && data[j - 1] > value; j--)
        data[j] = data[j - 1];
      data[j] = value;
    }
}

/* Double precision in one lane.  */
void
mandelbrot (int *data)
{
  for (int point = 0; point < 4096; point++)
    {
      double cx = (point & 63) * 0.04f - 2, cy = (point >> 6) * 0.04f - 1.25f;
      double x = 0, y = 0;
      int steps = 0;
      for (; steps < 200 && x * x + y * y < 4; steps++)
        {
          double next = x * x - y * y + cx;
          y = 2 * x * y + cy;
          x = next;
        }
      data[point] = steps;
    }
}

/* A vectorised loop over arrays.  */
void
triad (double *data)
{
  for (int round = 0; round < 500; round++)
#pragma omp simd
    for (int i = 0; i < 2048; i++)
      data[i] = data[i + 2048] + round * data[i + 4096];
}

#pragma omp end declare target
