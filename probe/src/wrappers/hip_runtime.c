#include "wrappers/hip_runtime.h"

#include "base/locks.h"
#include "launches/hip_captures.h"
#include "launches/hip_streams.h"
#include "reporter/running.h"
#include "reporter/session.h"
#include "reporter/thread.h"
#include "state/cache.h"
#include "state/masks.h"
#include "state/runtimes.h"
#include "state/streams.h"

// Any of hundreds of calls starts HIP, and all do so through here.
int hsa_init(void) {
  if (!BOUND(HSA, hsa_init)) {
    return HSA_ERROR;
  }
  if (!real_is_in_hip(__builtin_return_address(0))) {
    return real.hsa_init();
  }

  bool first = runtime_starting(API_HIP);
  int status = real.hsa_init();
  if (first) {
    session_runtime_started(API_HIP);
  }
  return status;
}

int hipInit(uint32_t flags) {
  if (!BOUND(HIP, hipInit)) {
    return HIP_NOT_SUPPORTED;
  }

  bool first = runtime_starting(API_HIP);
  int status = real.hipInit(flags);
  if (first) {
    session_runtime_started(API_HIP);
  }
  return status;
}

int hipGetDeviceCount(int *count) {
  if (!BOUND(HIP, hipGetDeviceCount)) {
    return HIP_NOT_SUPPORTED;
  }

  bool first = runtime_starting(API_HIP);
  int status = real.hipGetDeviceCount(count);
  if (first) {
    session_runtime_started(API_HIP);
  }
  return status;
}

int hipDeviceReset(void) {
  if (!BOUND(HIP, hipDeviceReset)) {
    return HIP_NOT_SUPPORTED;
  }
  int device = runtimes[API_HIP].started ? hip_current_device() : -1;
  if (device < 0) {
    return real.hipDeviceReset();
  }

  // The reset invalidates the device's events, so the reporter must not read any during it or after it.
  reporter_await_launches();
  pthread_mutex_lock(&runtime_lock);
  running_abandon(device);
  cache_invalidate();
  int status = real.hipDeviceReset();
  pthread_mutex_unlock(&runtime_lock);
  return status;
}

int hipStreamDestroy(void *stream) {
  if (!BOUND(HIP, hipStreamDestroy)) {
    return HIP_NOT_SUPPORTED;
  }
  stream_destroyed(stream);
  return real.hipStreamDestroy(stream);
}

int hipModuleUnload(void *module) {
  if (!BOUND(HIP, hipModuleUnload)) {
    return HIP_NOT_SUPPORTED;
  }
  cache_invalidate();
  return real.hipModuleUnload(module);
}

int hipLibraryUnload(void *library) {
  if (!BOUND(HIP, hipLibraryUnload)) {
    return HIP_NOT_SUPPORTED;
  }
  cache_invalidate();
  return real.hipLibraryUnload(library);
}

void __hipUnregisterFatBinary(void *modules) {
  cache_invalidate();
  if (BOUND(HIP, __hipUnregisterFatBinary)) {
    real.__hipUnregisterFatBinary(modules);
  }
}

int hipExtStreamCreateWithCUMask(void **handle, uint32_t words, const uint32_t *mask) {
  if (!BOUND(HIP, hipExtStreamCreateWithCUMask)) {
    return HIP_NOT_SUPPORTED;
  }

  runtime_starting(API_HIP);
  int device = hip_current_device();
  int status = real.hipExtStreamCreateWithCUMask(handle, words, mask);
  session_runtime_started(API_HIP);

  struct stream stream = {0};
  if (status == 0) {
    hip_stream_find(*handle, &stream);
  }
  mask_add(device < 0 ? NO_DEVICE : device, stream.number, mask, words);
  return status;
}

// BEGIN_CAPTURE and END_CAPTURE are each the whole body of a wrapper.
#define BEGIN_CAPTURE(name, ...)       \
  if (!BOUND(HIP, name)) {             \
    return HIP_NOT_SUPPORTED;          \
  }                                    \
  hip_capture_before_begin();          \
  int status = real.name(__VA_ARGS__); \
  hip_capture_after_begin(status);     \
  return status

#define END_CAPTURE(name, ...)         \
  if (!BOUND(HIP, name)) {             \
    return HIP_NOT_SUPPORTED;          \
  }                                    \
  int status = real.name(__VA_ARGS__); \
  hip_capture_after_end(status);       \
  return status

int hipStreamBeginCapture(void *stream, int mode) {
  BEGIN_CAPTURE(hipStreamBeginCapture, stream, mode);
}

int hipStreamBeginCapture_spt(void *stream, int mode) {
  BEGIN_CAPTURE(hipStreamBeginCapture_spt, stream, mode);
}

int hipStreamBeginCaptureToGraph(void *stream, void *graph, void *nodes, void *edges, size_t n, int mode) {
  BEGIN_CAPTURE(hipStreamBeginCaptureToGraph, stream, graph, nodes, edges, n, mode);
}

int hipStreamEndCapture(void *stream, void **graph) {
  END_CAPTURE(hipStreamEndCapture, stream, graph);
}

int hipStreamEndCapture_spt(void *stream, void **graph) {
  END_CAPTURE(hipStreamEndCapture_spt, stream, graph);
}
