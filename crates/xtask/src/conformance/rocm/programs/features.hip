// What HIP programs commonly use.  The argument "assert" runs only a kernel that fails.

#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include <cassert>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#define CHECK(condition) \
  ((condition) ? (void) 0 : (printf ("line %d failed: %s\n", __LINE__, #condition), exit (1)))
#define OK(call) CHECK ((call) == hipSuccess)

constexpr int N = 256;

template <typename T>
static T *
shared (int count = N)
{
  T *block;
  OK (hipHostMalloc (&block, count * sizeof (T)));
  for (int i = 0; i < count; i++)
    block[i] = T (i);
  return block;
}

static __global__ void
saxpy (float a, const float *x, float *y)
{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = a * x[i] + y[i] / 4;
}

static void
streams_and_events ()
{
  float *host = shared<float> (), *x, *y, milliseconds;
  hipStream_t first, second;
  hipEvent_t begun, sent;
  OK (hipMalloc (&x, N * sizeof *x));
  OK (hipMalloc (&y, N * sizeof *y));
  OK (hipStreamCreate (&first));
  OK (hipStreamCreate (&second));
  OK (hipEventCreate (&begun));
  OK (hipEventCreate (&sent));
  OK (hipEventRecord (begun, first));
  OK (hipMemcpyAsync (x, host, N * sizeof *x, hipMemcpyHostToDevice, first));
  OK (hipMemcpyAsync (y, x, N * sizeof *x, hipMemcpyDeviceToDevice, first));
  OK (hipEventRecord (sent, first));
  OK (hipStreamWaitEvent (second, sent, 0));
  saxpy<<<4, N / 4, 0, second>>> (2, x, y);
  OK (hipMemsetAsync (y, 0, 8 * sizeof *y, second));
  OK (hipMemcpyAsync (host, y, N * sizeof *y, hipMemcpyDeviceToHost, second));
  OK (hipStreamSynchronize (second));
  OK (hipEventElapsedTime (&milliseconds, begun, sent));
  CHECK (milliseconds >= 0);
  for (int i = 0; i < N; i++)
    CHECK (host[i] == (i < 8 ? 0 : 2.25f * i));
}

static __global__ void
reduce (const int *values, int *sums, double *total)
{
  __shared__ int part[N];
  int i = threadIdx.x, own = values[i];
  part[i] = own;
  for (int half = N / 2; half > 0; half /= 2)
    {
      __syncthreads ();
      if (i < half)
        part[i] += part[i + half];
    }
  if (i == 0)
    sums[0] = part[0];
  atomicAdd (total, 0.5 * own);
  atomicMax (&sums[1], own);
  int odd = __popcll (__ballot (own & 1));
  for (int distance = warpSize / 2; distance > 0; distance /= 2)
    own += __shfl_down (own, distance);
  if (i % warpSize == 0)
    atomicAdd (&sums[2], own), atomicAdd (&sums[3], odd);
}

static void
shared_memory_and_atomics ()
{
  int *sums = shared<int> ();
  double *total = shared<double> (1);
  reduce<<<1, N>>> (shared<int> (), sums, total);
  OK (hipDeviceSynchronize ());
  constexpr int SUM = N * (N - 1) / 2;
  CHECK (sums[0] == SUM && sums[1] == N - 1 && sums[2] == 2 + SUM && sums[3] == 3 + N / 2);
  CHECK (*total == 0.5 * SUM);
}

// The small array stays in registers, which are then indexed; the large one goes to scratch.
template <int SIZE>
static __global__ void
look_up (int *values)
{
  int table[SIZE], i = blockIdx.x * blockDim.x + threadIdx.x, own = values[i];
  for (int k = 0; k < SIZE; k++)
    table[k] = own * k;
  table[own * 7 % SIZE] = 1;
  values[i] = table[own % SIZE];
}

template <int SIZE>
static void
private_arrays ()
{
  int *values = shared<int> ();
  look_up<SIZE><<<2, N / 2>>> (values);
  OK (hipDeviceSynchronize ());
  for (int i = 0; i < N; i++)
    CHECK (values[i] == (i * 7 % SIZE == i % SIZE ? 1 : i * (i % SIZE)));
}

static __global__ void
allocate (int *values)
{
  volatile int *block = (int *) malloc (64 * sizeof (int));
  block[63] = values[threadIdx.x];
  __syncthreads ();
  values[threadIdx.x] = 2 * block[63];
  free ((void *) block);
}

static __global__ void
halves (float *values)
{
  __half own = __float2half (values[threadIdx.x]);
  __half2 pair = __hfma2 (__half2half2 (own), __floats2half2_rn (2, 0.5f), __float2half2_rn (1));
  values[threadIdx.x] = __low2float (pair) * __high2float (pair) + __half2float (own / __half (4));
}

static __host__ __device__ double
angle (int i)
{
  return ldexp (1.2345, 4 * i);
}

static __global__ void
functions (double *wide, float *narrow)
{
  int i = threadIdx.x;
  wide[i] = sin (angle (i)) + log (wide[i] + 1);
  narrow[i] = sinf (angle (i % 31)) + sqrtf (narrow[i]) / expf (1);
}

static __global__ void
speak (int limit)
{
  assert (threadIdx.x < limit);
  if (threadIdx.x == 1)
    printf ("thread %d says %s and %.1f\n", (int) threadIdx.x, "hello", 2.5);
}

int
main (int argc, char **)
{
  if (argc > 1)
    {
      speak<<<1, 1>>> (0);
      return hipDeviceSynchronize () != hipSuccess;
    }
  streams_and_events ();
  shared_memory_and_atomics ();
  private_arrays<16> ();
  private_arrays<300> ();

  int *values = shared<int> ();
  float *small = shared<float> (), *narrow = shared<float> ();
  double *wide = shared<double> ();
  allocate<<<1, 70>>> (values);
  halves<<<1, N>>> (small);
  functions<<<1, N>>> (wide, narrow);
  speak<<<1, 2>>> (2);
  OK (hipDeviceSynchronize ());
  for (int i = 0; i < N; i++)
    {
      CHECK (values[i] == (i < 70 ? 2 * i : i));
      CHECK (small[i] == (2 * i + 1) * (0.5f * i + 1) + 0.25f * i);
      CHECK (fabs (wide[i] - sin (angle (i)) - log (i + 1)) < 1e-14);
      CHECK (fabs (narrow[i] - sinf (angle (i % 31)) - sqrtf (i) / expf (1)) < 1e-5);
    }
  puts ("passed");
}
