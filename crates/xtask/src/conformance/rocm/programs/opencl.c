/* An OpenCL kernel, built at run time, with local memory and a division.  */

#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdio.h>

enum { N = 128 };

static const char *source
    = "kernel void reverse (global float *values) {"
      "  local float copy[64];"
      "  int i = get_local_id (0);"
      "  copy[i] = values[get_global_id (0)];"
      "  barrier (CLK_LOCAL_MEM_FENCE);"
      "  values[get_global_id (0)] = copy[63 - i] / 4;"
      "}";

int
main (void)
{
  cl_platform_id platform;
  cl_device_id device;
  float values[N];
  size_t global = N, local = 64;
  for (int i = 0; i < N; i++)
    values[i] = i;
  if (clGetPlatformIDs (1, &platform, NULL) || clGetDeviceIDs (platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL))
    return 2;
  cl_context context = clCreateContext (NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueueWithProperties (context, device, NULL, NULL);
  cl_program program = clCreateProgramWithSource (context, 1, &source, NULL, NULL);
  if (clBuildProgram (program, 1, &device, "", NULL, NULL))
    return 3;
  cl_kernel kernel = clCreateKernel (program, "reverse", NULL);
  cl_mem buffer = clCreateBuffer (context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
  if (clSetKernelArg (kernel, 0, sizeof buffer, &buffer)
      || clEnqueueNDRangeKernel (queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL)
      || clEnqueueReadBuffer (queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL))
    return 4;
  for (int i = 0; i < N; i++)
    if (values[i] != (i ^ 63) / 4.0f)
      return 5;
  puts ("passed");
  return 0;
}
