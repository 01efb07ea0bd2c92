// The wrappers that follow the start of OpenCL, turn on profiling for its queues, and count its launches.
#pragma once
#include "libraries/real.h"

WRAPPER(clGetPlatformIDs);
WRAPPER(clGetDeviceIDs);
WRAPPER(clCreateCommandQueue);
WRAPPER(clCreateCommandQueueWithProperties);
WRAPPER(clReleaseKernel);
WRAPPER(clEnqueueNDRangeKernel);
WRAPPER(clEnqueueTask);
