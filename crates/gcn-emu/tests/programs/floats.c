/* The device's arithmetic, in a program that has changed the host's modes.  */

#define _GNU_SOURCE
#include <fenv.h>
#include <stdio.h>
#include <xmmintrin.h>

int
main (void)
{
  enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x40 };
  volatile float in[] = { 0x1p-100f, 0x1p-40f, 0x1p100f, 1, 0x1p-30f };
  union { float value; unsigned bits; } out[3];
  _mm_setcsr (_mm_getcsr () | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO);
  fesetround (FE_UPWARD);
  feenableexcept (FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
#pragma omp target map(to : in) map(from : out)
  {
    out[0].value = in[0] * in[1];
    out[1].value = in[2] * in[2];
    out[2].value = in[3] + in[4];
  }
  printf ("%x %x %x\n", out[0].bits, out[1].bits, out[2].bits);
  return 0;
}
