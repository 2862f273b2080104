// Loops with and without simd, and faults at a known place. A comment marks each line of interest.
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { N = 16384 };
static float x[N], y[N];

__attribute__((noipa)) static void no_simd(float *restrict a, float *restrict b) {
#pragma omp target teams distribute parallel for map(to : a[ : N]) map(b[ : N]) // scalar
  for (int i = 0; i < N; i++)
    b[i] += 2 * a[i]; // scalar body
}

__attribute__((noipa)) static void with_simd(float *restrict a, float *restrict b) {
#pragma omp target teams distribute parallel for simd num_teams(1) num_threads(2) map(to : a[ : N]) map(b[ : N]) // vector
  for (int i = 0; i < N; i++)
    b[i] += 2 * a[i];
}

__attribute__((noipa)) static void scatter(int *restrict to, const int *restrict at) { // function
#pragma omp simd
  for (int i = 0; i < 64; i++)
    to[at[i]] = i; // scatter
}

static inline int peek(volatile int *p) {
  return *p; // peek
}

__attribute__((noipa)) static int descend(int depth, int *p) {
  if (depth == 0)
    return peek(p) + 1; // inlined
  volatile int frame[40] = {depth};
  int below = descend(depth - 1, p); // recursion
  return below + frame[0];
}

static void fault(int is_store) {
  static int to[64], at[64];
  at[37] = 1 << 28;
#pragma omp target enter data map(to : to, at)
#pragma omp target data use_device_addr(to)
  printf("store at %p\n", (void *)((uintptr_t)to + sizeof(int) * at[37]));
  fflush(stdout);
#pragma omp target teams num_teams(2)
#pragma omp parallel num_threads(3)
  if (omp_get_team_num() == 1 && omp_get_thread_num() == 2) {
    if (is_store)
      scatter(to, at); // stores
    else
      to[0] = descend(2, (int *)0x1234); // loads
    to[1]++;
  }
}

int main(int argc, char **argv) {
  if (argc > 1)
    fault(strcmp(argv[1], "store") == 0);
  x[N - 1] = 1;
  no_simd(x, y);
  with_simd(x, y);
  with_simd(x, y);
  puts(y[N - 1] == 6 ? "PASS" : "FAIL");
}
