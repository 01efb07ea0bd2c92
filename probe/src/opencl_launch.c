// Counts OpenCL's launches, and times them by their events.
#include "probe.h"

enum {
  QUEUE_DEVICE = 0x1091, QUEUE_PROPERTIES = 0x1093, PROFILING_ENABLE = 2, KERNEL_NAME = 0x1190,
  EVENT_STATUS = 0x11D3, PROFILING_QUEUED = 0x1280, MAX_PROPERTIES = 64,
};

// Which release of a queue is its last cannot be told, so its address is forgotten when it is handed out again.
static void *created(void *queue) {
  if (queue) stream_destroyed(queue);
  return queue;
}

// Events have times only on a queue with profiling. If that is refused, the job gets what it asked for.
void *clCreateCommandQueue(void *context, void *device, uint64_t properties, int *error) {
  if (!BOUND(OPENCL, clCreateCommandQueue)) return error ? *error = CL_INVALID_OPERATION : 0, NULL;
  void *queue = real.clCreateCommandQueue(context, device, properties | PROFILING_ENABLE, error);
  return created(queue ? queue : real.clCreateCommandQueue(context, device, properties, error));
}

void *clCreateCommandQueueWithProperties(void *context, void *device, const uint64_t *properties, int *error) {
  if (!BOUND(OPENCL, clCreateCommandQueueWithProperties)) return error ? *error = CL_INVALID_OPERATION : 0, NULL;
  uint64_t wanted[MAX_PROPERTIES + 3] = {QUEUE_PROPERTIES, PROFILING_ENABLE};
  const uint64_t *p = properties;
  for (int n = 2; p && *p && n <= MAX_PROPERTIES; p += 2) {
    if (*p == QUEUE_PROPERTIES) wanted[1] |= p[1];
    else wanted[n++] = p[0], wanted[n++] = p[1];
  }
  void *queue = p && *p ? NULL : real.clCreateCommandQueueWithProperties(context, device, wanted, error);
  return created(queue ? queue : real.clCreateCommandQueueWithProperties(context, device, properties, error));
}

int clReleaseKernel(void *kernel) {
  if (!BOUND(OPENCL, clReleaseKernel)) return CL_INVALID_OPERATION;
  cache_invalidate();
  return real.clReleaseKernel(kernel);
}

static int device_of(void *queue) {
  void *device;
  return real.clGetCommandQueueInfo(queue, QUEUE_DEVICE, sizeof device, &device, NULL) ? -1 : opencl_device(device);
}

static struct counter *find_counter(void *kernel, uint32_t device) {
  struct counter *counter = (struct counter *)(uintptr_t)cache_find(kernel, KERNEL_TAG(device, 0));
  if (counter) return counter;
  size_t size;
  if (real.clGetKernelInfo(kernel, KERNEL_NAME, 0, NULL, &size)) return NULL;
  char *name = calloc(1, size + 1);
  if (name) real.clGetKernelInfo(kernel, KERNEL_NAME, size, name, NULL);
  counter = counter_named(name, device, 0);
  free(name);
  cache_store(kernel, KERNEL_TAG(device, 0), (uintptr_t)counter);
  return counter;
}

struct enqueue {
  struct counter *counter;
  struct timing *timing;
  void **event;  // where the call is to put its event: the job's place if it has one
};

static struct enqueue begin(void *queue, void *kernel, void **event) {
  struct enqueue e = {.event = event};
  struct stream stream;
  if (!queue || !kernel || !real.clGetKernelInfo || !stream_find(queue, &stream, device_of)) return e;
  e.counter = find_counter(kernel, stream.device);
  uint32_t weight = e.counter ? sampling_choose(e.counter) : 0;
  if (weight && (e.timing = timing_take(e.counter, weight))) {
    if (!event) e.event = &e.timing->stop;
    e.timing->launch.stream = stream.number;
    e.timing->called_ns = wall_ns();
  }
  return e;
}

static int end(struct enqueue e, int status, uint32_t dimensions, const size_t *global, const size_t *local) {
  if (e.counter && !status) atomic_fetch_add_explicit(&e.counter->calls, 1, memory_order_relaxed);
  if (!e.timing) return status;
  if (status || (e.event != &e.timing->stop && real.clRetainEvent(e.timing->stop = *e.event))) return timing_return(e.timing), status;
  for (uint32_t i = 0; i < 3; i++) {
    if (global) e.timing->launch.grid[i] = i < dimensions ? global[i] : 1;
    if (local) e.timing->launch.block[i] = i < dimensions ? local[i] : 1;
  }
  timing_submit(e.timing);
  return status;
}

int clEnqueueNDRangeKernel(void *queue, void *kernel, uint32_t dimensions, const size_t *offset, const size_t *global,
                           const size_t *local, CL_EVENTS) {
  if (!BOUND(OPENCL, clEnqueueNDRangeKernel)) return CL_INVALID_OPERATION;
  struct enqueue e = begin(queue, kernel, event);
  return end(e, real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits, wait_list, e.event),
             dimensions, global, local);
}

int clEnqueueTask(void *queue, void *kernel, CL_EVENTS) {
  if (!BOUND(OPENCL, clEnqueueTask)) return CL_INVALID_OPERATION;
  struct enqueue e = begin(queue, kernel, event);
  const size_t one = 1;
  return end(e, real.clEnqueueTask(queue, kernel, waits, wait_list, e.event), 1, &one, &one);
}

enum outcome opencl_read(struct timing *timing) {
  enum { QUEUED, SUBMIT, START, END };
  int status;
  bool failed = real.clGetEventInfo(timing->stop, EVENT_STATUS, sizeof status, &status, NULL) || status < 0;
  if (!failed && status > 0) return RUNNING;
  int64_t at[4];
  for (int i = QUEUED; i <= END && !failed; i++)
    failed = real.clGetEventProfilingInfo(timing->stop, PROFILING_QUEUED + i, sizeof *at, &at[i], NULL);
  real.clReleaseEvent(timing->stop);
  if (failed || at[END] < at[START]) return FAILED;
  // The device's clock has an origin of its own: its "queued" is taken to be the moment of the call.
  struct wire_launch *launch = &timing->launch;
  launch->duration_ns = at[END] - at[START];
  launch->queued_ns = at[START] > at[QUEUED] ? at[START] - at[QUEUED] : 0;
  launch->submit_ns = at[START] > at[SUBMIT] ? at[START] - at[SUBMIT] : 0;
  launch->start_ns = timing->called_ns + launch->queued_ns;
  return FINISHED;
}
