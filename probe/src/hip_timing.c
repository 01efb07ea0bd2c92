// Counts a HIP launch, and times it between two events.
//
// HIP keeps a last error for each thread, and some releases overwrite it on every call. So whatever
// can fail is done before the launch, nothing follows a failed one, and only the reporter polls.
#include "probe.h"

enum { EVENT_WITHOUT_SYSTEM_FENCE = 0x20000000 };

static int current_device(void) {
  int ordinal;
  return real.hipGetDevice && !real.hipGetDevice(&ordinal) && ordinal < FIRST_OPENCL_DEVICE ? ordinal : -1;
}

static int device_of(void *stream) {
  int ordinal = real.hipGetStreamDeviceId ? real.hipGetStreamDeviceId(stream) : current_device();
  return ordinal < FIRST_OPENCL_DEVICE ? ordinal : -1;
}

static bool find_stream(void *handle, struct stream *stream) {
  if ((uintptr_t)handle > (uintptr_t)HIP_PER_THREAD_STREAM) return stream_find(handle, stream, device_of);
  int device = current_device();
  *stream = (struct stream){device, handle == HIP_PER_THREAD_STREAM ? stream_of_thread() : 0};
  return device >= 0;
}

static struct counter *find_counter(const struct launch *launch, uint32_t device) {
  uint32_t tag = KERNEL_TAG(device, execution.engine);
  struct counter *counter = (struct counter *)(uintptr_t)cache_find(launch->function, tag);
  if (counter) return counter;
  const char *name = NULL;
  if (launch->kind == GRAPH) name = "(graph launch)";
  if (launch->kind == MODULE_FUNCTION && real.hipKernelNameRef) name = real.hipKernelNameRef(launch->function);
  if (launch->kind == HOST_FUNCTION && real.hipKernelNameRefByPtr) name = real.hipKernelNameRefByPtr(launch->function, launch->stream);
  counter = counter_named(name, device, execution.engine);
  // A kernel's code is loaded on first use. Asking about it does that now, and not between the events.
  uint64_t attributes[32];
  if (counter && !counter->calls && name && launch->kind == HOST_FUNCTION && real.hipFuncGetAttributes)
    real.hipFuncGetAttributes(attributes, launch->function);
  cache_store(launch->function, tag, (uintptr_t)counter);
  return counter;
}

static bool capturing(void *stream) {
  int status = 0;
  return real.hipStreamIsCapturing && !real.hipStreamIsCapturing(stream, &status) && status;
}

static bool create_event(void **event) {
  // Releases that lack the flag refuse it.
  if (*event || !real.hipEventCreateWithFlags(event, EVENT_WITHOUT_SYSTEM_FENCE) || !real.hipEventCreateWithFlags(event, 0)) return true;
  *event = NULL;
  return false;
}

static bool create_events(struct timing *timing, int device) {
  if (timing->start && timing->stop) return true;
  int before = current_device();  // an event belongs to the device that is current
  if (before != device && (before < 0 || !real.hipSetDevice || real.hipSetDevice(device))) return false;
  bool created = create_event(&timing->start) && create_event(&timing->stop);
  if (before != device) real.hipSetDevice(before);
  return created;
}

static void start_timing(struct launch *launch, struct stream stream, uint32_t weight) {
  if (!real.hipEventCreateWithFlags || !real.hipEventRecord || !real.hipEventElapsedTime) return;
  struct timing *timing = timing_take(launch->counter, weight);
  if (!timing) return;
  const uint32_t grid[] = {launch->grid.x, launch->grid.y, launch->grid.z};
  const uint32_t block[] = {launch->block.x, launch->block.y, launch->block.z};
  for (int i = 0; i < 3; i++) {
    timing->launch.grid[i] = (uint64_t)grid[i] * (launch->grid_in_work_items ? 1 : block[i]);
    timing->launch.block[i] = block[i];
  }
  timing->launch.stream = stream.number;
  bool ready = create_events(timing, stream.device);
  timing->called_ns = wall_ns();
  if (ready && !real.hipEventRecord(timing->start, launch->stream)) {
    launch->timing = timing;
    timing->call_ns = -steady_ns();
  } else {
    lost_timings++;
    timing_return(timing);
  }
}

void hip_begin(struct launch *launch) {
  if (!launch->function) return;
  if (launch->stream == HIP_LEGACY_STREAM) launch->stream = NULL;
  bool started = runtimes[API_HIP].started;
  if (!started) runtime_starting(API_HIP);
  struct stream stream;
  bool found = find_stream(launch->stream, &stream);
  if (!started) runtime_started(API_HIP);
  if (!found) return;
  execution.device = stream.device;
  // A captured launch does not run now. The null stream is never captured, and asking about it can fail.
  bool captures = hip_captures > 0;
  if (captures && launch->stream && capturing(launch->stream)) return;
  if (!(launch->counter = find_counter(launch, stream.device))) return;
  uint32_t weight = sampling_choose(launch->counter);
  if (!weight) return;
  // An event in a capture would break it, so ask even if none was seen to begin.
  if (!captures && launch->stream && capturing(launch->stream)) launch->counter = NULL;
  else if (!captures || launch->stream) start_timing(launch, stream, weight);
}

void hip_end(struct launch *launch, int status) {
  if (launch->counter && !status) atomic_fetch_add_explicit(&launch->counter->calls, 1, memory_order_relaxed);
  if (!launch->timing) return;
  launch->timing->call_ns += steady_ns();
  if (!status && !real.hipEventRecord(launch->timing->stop, launch->stream)) return timing_submit(launch->timing);
  lost_timings += !status;
  timing_return(launch->timing);
}

int hipExtStreamCreateWithCUMask(void **handle, uint32_t words, const uint32_t *mask) {
  if (!BOUND(HIP, hipExtStreamCreateWithCUMask)) return HIP_NOT_SUPPORTED;
  runtime_starting(API_HIP);
  int device = current_device(), status = real.hipExtStreamCreateWithCUMask(handle, words, mask);
  runtime_started(API_HIP);
  struct stream stream = {0};
  if (!status) find_stream(*handle, &stream);
  stream_add_mask(device < 0 ? NO_DEVICE : device, stream.number, mask, words);
  return status;
}
