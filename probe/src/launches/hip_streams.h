// Finds the device and the number of a HIP stream. What every launch needs is inline.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "libraries/real.h"
#include "state/runtimes.h"
#include "state/streams.h"

// Like the null stream, these two handles mean a default stream of the current device.
#define HIP_LEGACY_STREAM ((void *)1)
#define HIP_PER_THREAD_STREAM ((void *)2)

// hip_current_device returns the calling thread's device, or -1.
static inline int hip_current_device(void) {
  int ordinal;
  if (!real.hipGetDevice || real.hipGetDevice(&ordinal) != 0) {
    return -1;
  }
  return ordinal < FIRST_OPENCL_DEVICE ? ordinal : -1;
}

// hip_stream_device returns the device of a stream that the job created, or -1.
int hip_stream_device(void *handle);

// hip_stream_find fails if HIP does not tell the stream's device.
static inline bool hip_stream_find(void *handle, struct stream *stream) {
  bool created = (uintptr_t)handle > (uintptr_t)HIP_PER_THREAD_STREAM;
  if (created) {
    return stream_find(handle, stream, hip_stream_device);
  }

  int device = hip_current_device();
  stream->device = device;
  stream->number = handle == HIP_PER_THREAD_STREAM ? stream_of_thread() : 0;
  return device >= 0;
}
