#include "wrappers/opencl.h"

#include "launches/opencl_launch.h"
#include "readers/opencl_devices.h"
#include "reporter/session.h"
#include "state/cache.h"
#include "state/runtimes.h"
#include "state/streams.h"

enum { QUEUE_PROPERTIES = 0x1093, PROFILING_ENABLE = 2 };

// The longest list of a queue's properties that is copied, in words: the job's, the probe's pair, and the final 0.
enum { MAX_PROPERTY_WORDS = 64 + 2 + 1 };

int clGetPlatformIDs(uint32_t room, void **platforms, uint32_t *count) {
  if (!BOUND(OPENCL, clGetPlatformIDs)) {
    return CL_INVALID_OPERATION;
  }
  runtime_starting(API_OPENCL);
  return real.clGetPlatformIDs(room, platforms, count);
}

int clGetDeviceIDs(void *platform, uint64_t type, uint32_t room, void **found, uint32_t *count) {
  if (!BOUND(OPENCL, clGetDeviceIDs)) {
    return CL_INVALID_OPERATION;
  }

  runtime_starting(API_OPENCL);
  int status = real.clGetDeviceIDs(platform, type, room, found, count);
  if (status == 0 || status == CL_DEVICE_NOT_FOUND) {
    opencl_devices_list(platform);
    session_runtime_started(API_OPENCL);
  }
  return status;
}

static void *refuse_queue(int *error) {
  if (error) {
    *error = CL_INVALID_OPERATION;
  }
  return NULL;
}

// Which release of a queue is its last cannot be told, so its address is forgotten when it is handed out again.
static void *hand_out(void *queue) {
  if (queue) {
    stream_destroyed(queue);
  }
  return queue;
}

// Events have times only on a queue with profiling. If that is refused, the job gets what it asked for.
void *clCreateCommandQueue(void *context, void *device, uint64_t properties, int *error) {
  if (!BOUND(OPENCL, clCreateCommandQueue)) {
    return refuse_queue(error);
  }

  void *queue = real.clCreateCommandQueue(context, device, properties | PROFILING_ENABLE, error);
  if (!queue) {
    queue = real.clCreateCommandQueue(context, device, properties, error);
  }
  return hand_out(queue);
}

// copy_with_profiling copies a list of names and values that ends in 0. It fails if the list is too long.
static bool copy_with_profiling(const uint64_t *properties, uint64_t copy[MAX_PROPERTY_WORDS]) {
  copy[0] = QUEUE_PROPERTIES;
  copy[1] = PROFILING_ENABLE;
  int length = 2;
  for (const uint64_t *pair = properties; pair && pair[0]; pair += 2) {
    if (length + 2 >= MAX_PROPERTY_WORDS) {
      return false;
    }
    if (pair[0] == QUEUE_PROPERTIES) {
      copy[1] |= pair[1];
    } else {
      copy[length] = pair[0];
      copy[length + 1] = pair[1];
      length += 2;
    }
  }
  copy[length] = 0;
  return true;
}

void *clCreateCommandQueueWithProperties(void *context, void *device, const uint64_t *properties, int *error) {
  if (!BOUND(OPENCL, clCreateCommandQueueWithProperties)) {
    return refuse_queue(error);
  }

  void *queue = NULL;
  uint64_t with_profiling[MAX_PROPERTY_WORDS];
  if (copy_with_profiling(properties, with_profiling)) {
    queue = real.clCreateCommandQueueWithProperties(context, device, with_profiling, error);
  }
  if (!queue) {
    queue = real.clCreateCommandQueueWithProperties(context, device, properties, error);
  }
  return hand_out(queue);
}

int clReleaseKernel(void *kernel) {
  if (!BOUND(OPENCL, clReleaseKernel)) {
    return CL_INVALID_OPERATION;
  }
  cache_invalidate();
  return real.clReleaseKernel(kernel);
}

int clEnqueueNDRangeKernel(void *queue, void *kernel, uint32_t dimensions, const size_t *offset, const size_t *global,
                           const size_t *local, CL_EVENTS) {
  if (!BOUND(OPENCL, clEnqueueNDRangeKernel)) {
    return CL_INVALID_OPERATION;
  }

  struct opencl_launch launch = {
      .queue = queue,
      .kernel = kernel,
      .dimensions = dimensions,
      .global = global,
      .local = local,
      .event = event,
  };
  opencl_launch_begin(&launch);
  int status =
      real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits, wait_list, launch.event);
  opencl_launch_end(&launch, status);
  return status;
}

int clEnqueueTask(void *queue, void *kernel, CL_EVENTS) {
  if (!BOUND(OPENCL, clEnqueueTask)) {
    return CL_INVALID_OPERATION;
  }

  static const size_t one = 1;
  struct opencl_launch launch = {
      .queue = queue,
      .kernel = kernel,
      .dimensions = 1,
      .global = &one,
      .local = &one,
      .event = event,
  };
  opencl_launch_begin(&launch);
  int status = real.clEnqueueTask(queue, kernel, waits, wait_list, launch.event);
  opencl_launch_end(&launch, status);
  return status;
}
