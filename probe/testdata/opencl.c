// Real OpenCL launches, laid out as Tensile's TimingSingle and TimingMulti are. For each launch that has
// an event of the program's own, it prints the kernel and its queue, submit, execution and total time.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: failed: %s\n", __LINE__, #condition), abort()))
#define OK(call) CHECK((call) == CL_SUCCESS)
// With a beta of 1 it takes milliseconds, which stand out from the scheduler's noise.
#define KERNEL(name)  \
  "kernel void " name \
  "(global float *d, float beta) { for (int i = beta == 1 ? 200 : 1; i--;) d[get_global_id(0)] *= beta; }\n"

enum { ITEMS = 1 << 16, GROUP = 10 };

static cl_program program;
static cl_mem buffer;

static void enqueue(cl_command_queue queue, const char *name, float beta, cl_event *event) {
  cl_kernel kernel = clCreateKernel(program, name, NULL);
  OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  OK(clSetKernelArg(kernel, 1, sizeof beta, &beta));
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){256}, 0, NULL, event));
  CHECK(clEnqueueNDRangeKernel(queue, kernel, 0, NULL, &(size_t){ITEMS}, NULL, 0, NULL, NULL) ==
        CL_INVALID_WORK_DIMENSION);
  OK(clReleaseKernel(kernel));
}

static void print(const char *name, cl_event event) {
  cl_ulong at[4];
  OK(clWaitForEvents(1, &event));
  for (int i = 0; i < 4; i++) {
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED + i, sizeof *at, &at[i], NULL));
  }
  printf("%s,%lu,%lu,%lu,%lu\n", name, at[1] - at[0], at[2] - at[1], at[3] - at[2], at[3] - at[0]);
  OK(clReleaseEvent(event));
}

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  const char *source = KERNEL("single") KERNEL("each") KERNEL("grouped") KERNEL("plain");
  program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  OK(clBuildProgram(program, 1, &device, "", NULL, NULL));
  buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, ITEMS * sizeof(float), NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
  OK(clEnqueueFillBuffer(queue, buffer, &(float){3}, sizeof(float), 0, ITEMS * sizeof(float), 0, NULL, NULL));

  cl_event events[GROUP];
  enqueue(queue, "single", 2, events);
  print("single", events[0]);
  for (int i = 0; i < GROUP; i++) {
    enqueue(queue, "each", 1, &events[i]);
  }
  for (int i = 0; i < GROUP; i++) {
    print("each", events[i]);
  }
  for (int i = 0; i < GROUP; i++) {
    enqueue(queue, "grouped", 1, i == GROUP - 1 ? events : NULL);
  }
  print("grouped", events[0]);

  // Queues without profiling, made in both ways.
  cl_command_queue plain[] = {clCreateCommandQueue(context, device, 0, NULL),
                              clCreateCommandQueueWithProperties(context, device, NULL, NULL)};
  for (int i = 0; i < 2; i++) {
    enqueue(plain[i], "plain", 2, NULL);
    OK(clFinish(plain[i]));
    OK(clReleaseCommandQueue(plain[i]));
  }
  static float result[ITEMS];
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof result, result, 0, NULL, NULL));
  for (int i = 0; i < ITEMS; i++) {
    CHECK(result[i] == 24);
  }
}
