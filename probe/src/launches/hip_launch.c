#include "launches/hip_launch.h"

#include "base/clock.h"
#include "launches/hip_captures.h"
#include "launches/hip_streams.h"
#include "launches/kernels.h"
#include "libraries/real.h"
#include "reporter/session.h"
#include "state/engines.h"
#include "state/graphs.h"
#include "state/runtimes.h"
#include "state/sampling.h"

enum { EVENT_WITHOUT_SYSTEM_FENCE = 0x20000000 };

// A launch can be the job's first call, and then asking about its stream starts HIP.
static bool find_stream(void *handle, struct stream *stream) {
  bool started = runtimes[API_HIP].started;
  if (!started) {
    runtime_starting(API_HIP);
  }
  bool found = hip_stream_find(handle, stream);
  if (!started) {
    session_runtime_started(API_HIP);
  }
  return found;
}

// ask_name returns NULL if HIP does not tell.
static const char *ask_name(const struct hip_launch *launch) {
  if (launch->kind == MODULE_FUNCTION && real.hipKernelNameRef) {
    return real.hipKernelNameRef(launch->function);
  }
  if (launch->kind == HOST_FUNCTION && real.hipKernelNameRefByPtr) {
    return real.hipKernelNameRefByPtr(launch->function, launch->stream);
  }
  return NULL;
}

// A host function's code is loaded on first use. Asking about it does that now, and not between the events.
static void load_code(const struct hip_launch *launch) {
  uint64_t attributes[32];
  if (launch->kind == HOST_FUNCTION && real.hipFuncGetAttributes) {
    real.hipFuncGetAttributes(attributes, launch->function);
  }
}

// Graphs whose kernels are unknown count as one kernel.
static struct counter *find_graph_counter(const void *graph, uint32_t device) {
  kernels_expect();
  struct counter *counter = graph_counter(graph, device, current_execution.engine);
  return counter ? counter : counter_named("(graph launch)", device, current_execution.engine);
}

static struct counter *find_counter(const struct hip_launch *launch, uint32_t device) {
  if (launch->kind == GRAPH) {
    return find_graph_counter(launch->function, device);
  }
  struct counter *counter = kernel_cached_counter(launch->function, device, current_execution.engine);
  if (counter) {
    return counter;
  }

  const char *name = ask_name(launch);
  counter = kernel_add(launch->function, name, device, current_execution.engine);
  if (name && counter && counter->count->calls == 0) {
    load_code(launch);
  }
  return counter;
}

static bool ensure_event(void **event) {
  if (*event) {
    return true;
  }
  if (real.hipEventCreateWithFlags(event, EVENT_WITHOUT_SYSTEM_FENCE) == 0) {
    return true;
  }
  // Releases that lack the flag refuse it.
  if (real.hipEventCreateWithFlags(event, 0) == 0) {
    return true;
  }
  *event = NULL;
  return false;
}

static bool ensure_events(struct timing *timing, int device) {
  if (timing->start && timing->stop && (timing->third || !timing->has_third)) {
    return true;
  }

  // An event belongs to the device that is current when it is created.
  int current = hip_current_device();
  bool must_switch = current != device;
  if (must_switch && (current < 0 || !real.hipSetDevice || real.hipSetDevice(device) != 0)) {
    return false;
  }
  bool created = ensure_event(&timing->start) && ensure_event(&timing->stop) &&
                 (!timing->has_third || ensure_event(&timing->third));
  if (must_switch) {
    real.hipSetDevice(current);
  }
  return created;
}

static void describe_sizes(const struct hip_launch *launch, struct wire_launch *described) {
  const uint32_t grid[] = {launch->grid.x, launch->grid.y, launch->grid.z};
  const uint32_t block[] = {launch->block.x, launch->block.y, launch->block.z};
  for (int i = 0; i < 3; i++) {
    described->grid[i] = launch->grid_in_work_items ? grid[i] : (uint64_t)grid[i] * block[i];
    described->block[i] = block[i];
  }
}

static void start_timing(struct hip_launch *launch, struct stream stream, uint32_t weight) {
  if (!real.hipEventCreateWithFlags || !real.hipEventRecord || !real.hipEventElapsedTime) {
    return;
  }
  struct timing *timing = timing_take(launch->counter, weight);
  if (!timing) {
    return;
  }
  describe_sizes(launch, &timing->launch);
  timing->launch.stream = stream.number;
  timing->has_third = sampling_empty_pair(stream.device);

  bool has_events = ensure_events(timing, stream.device);
  timing->called_ns = wall_ns();
  if (!has_events || real.hipEventRecord(timing->start, launch->stream) != 0) {
    lost_timings++;
    timing_return(timing);
    return;
  }

  launch->timing = timing;
  timing->call_ns = -steady_ns();  // stop_timing adds the time at which the call returned
}

static void stop_timing(struct hip_launch *launch, int status) {
  struct timing *timing = launch->timing;
  timing->call_ns += steady_ns();
  if (status != 0) {
    timing_return(timing);
  } else if (real.hipEventRecord(timing->stop, launch->stream) != 0) {
    lost_timings++;
    timing_return(timing);
  } else {
    timing->has_third = timing->has_third && real.hipEventRecord(timing->third, launch->stream) == 0;
    timing_submit(timing);
  }
}

static bool is_captured(const struct hip_launch *launch) {
  return launch->stream && hip_is_capturing(launch->stream);
}

void hip_launch_begin(struct hip_launch *launch) {
  if (!launch->function) {
    return;
  }
  if (launch->stream == HIP_LEGACY_STREAM) {
    launch->stream = NULL;
  }
  struct stream stream;
  if (!find_stream(launch->stream, &stream)) {
    return;
  }
  current_execution.device = stream.device;

  bool any_capture = hip_captures > 0;
  if (any_capture && is_captured(launch)) {
    return;
  }

  launch->counter = find_counter(launch, stream.device);
  if (!launch->counter) {
    return;
  }
  uint32_t weight = sampling_choose(launch->counter);
  if (!weight) {
    return;
  }

  // An event on the null stream would break any capture.
  if (any_capture && !launch->stream) {
    return;
  }
  // So would one on the captured stream. A capture can begin unseen, so HIP is asked before any launch is timed.
  if (!any_capture && is_captured(launch)) {
    launch->counter = NULL;
    return;
  }
  start_timing(launch, stream, weight);
}

void hip_launch_end(struct hip_launch *launch, int status) {
  if (launch->counter && status == 0) {
    counter_add_call(launch->counter);
  }
  if (launch->timing) {
    stop_timing(launch, status);
  }
}
