#include "launches/opencl_launch.h"

#include <stdlib.h>

#include "base/clock.h"
#include "launches/kernels.h"
#include "libraries/real.h"
#include "readers/opencl_devices.h"
#include "reporter/session.h"
#include "state/runtimes.h"
#include "state/sampling.h"
#include "state/streams.h"

enum { QUEUE_DEVICE = 0x1091, KERNEL_NAME = 0x1190 };

static int device_of(void *queue) {
  void *handle;
  if (real.clGetCommandQueueInfo(queue, QUEUE_DEVICE, sizeof handle, &handle, NULL) != 0) {
    return -1;
  }

  // A job can get a queue without any call that lists devices.
  runtime_starting(API_OPENCL);
  int index = opencl_device_index(handle);
  session_runtime_started(API_OPENCL);
  return index;
}

static struct counter *find_counter(void *kernel, uint32_t device) {
  struct counter *counter = kernel_cached_counter(kernel, device, 0);
  if (counter) {
    return counter;
  }

  size_t size;
  if (real.clGetKernelInfo(kernel, KERNEL_NAME, 0, NULL, &size) != 0) {
    return NULL;
  }
  char *name = calloc(1, size + 1);
  if (name) {
    real.clGetKernelInfo(kernel, KERNEL_NAME, size, name, NULL);
  }
  counter = kernel_add(kernel, name, device, 0);
  free(name);
  return counter;
}

void opencl_launch_begin(struct opencl_launch *launch) {
  if (!launch->queue || !launch->kernel || !real.clGetKernelInfo) {
    return;
  }
  struct stream stream;
  if (!stream_find(launch->queue, &stream, device_of)) {
    return;
  }

  launch->counter = find_counter(launch->kernel, stream.device);
  if (!launch->counter) {
    return;
  }
  uint32_t weight = sampling_choose(launch->counter);
  if (!weight) {
    return;
  }

  launch->timing = timing_take(launch->counter, weight);
  if (!launch->timing) {
    return;
  }
  if (!launch->event) {
    launch->event = &launch->timing->stop;
  }
  launch->timing->launch.stream = stream.number;
  launch->timing->called_ns = wall_ns();
}

// hold_event makes sure that the timing has a reference of its own, as the job may release its event at any moment.
static bool hold_event(struct opencl_launch *launch) {
  struct timing *timing = launch->timing;
  if (launch->event == &timing->stop) {
    return true;
  }
  timing->stop = *launch->event;
  return real.clRetainEvent(timing->stop) == 0;
}

static void describe_sizes(const struct opencl_launch *launch, struct wire_launch *described) {
  for (uint32_t i = 0; i < 3; i++) {
    bool given = i < launch->dimensions;
    if (launch->global) {
      described->grid[i] = given ? launch->global[i] : 1;
    }
    if (launch->local) {
      described->block[i] = given ? launch->local[i] : 1;
    }
  }
}

void opencl_launch_end(struct opencl_launch *launch, int status) {
  if (launch->counter && status == 0) {
    counter_add_call(launch->counter);
  }
  if (!launch->timing) {
    return;
  }

  if (status != 0 || !hold_event(launch)) {
    timing_return(launch->timing);
    return;
  }
  describe_sizes(launch, &launch->timing->launch);
  timing_submit(launch->timing);
}
