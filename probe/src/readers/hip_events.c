#include "readers/hip_events.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/memory.h"
#include "libraries/real.h"
#include "readers/hip_overhead.h"
#include "state/runtimes.h"

enum {
  HIP_NOT_READY = 600,
  DRIFT_ONE_IN = 10000,  // how far the GPU's clock may run ahead of the host's
  MAX_DRIFT_NS = 200000,
  MAX_IDLE_NS = 10000,  // a longer call may have been held up after it had submitted the kernel
};

// HIP tells only the time between two events. Each device's anchor is an earlier event whose time is
// estimated; a launch began no sooner than it was called and ended no later than now, and whenever
// one of those bounds corrects the estimate, that launch becomes the anchor. This adds no GPU work.
struct anchor {
  void *event;
  int64_t ns;            // the event's time on the wall clock
  int64_t corrected_ns;  // when a bound last corrected the estimate
};
static struct anchor anchors[FIRST_OPENCL_DEVICE];

// estimate_start returns 0 if the anchor gives no estimate.
static int64_t estimate_start(const struct anchor *anchor, const struct timing *timing) {
  float ms;
  if (!anchor->event || real.hipEventElapsedTime(&ms, anchor->event, timing->start) != 0) {
    return 0;
  }
  return anchor->ns + (int64_t)(ms * 1e6);
}

// bound_start moves an estimate to within what is possible. A start that follows the call by less than the clocks may
// have drifted apart is taken to be the moment of the call.
static int64_t bound_start(const struct anchor *anchor, const struct timing *timing, int64_t estimate,
                           int64_t duration) {
  int64_t latest = wall_ns() - duration;
  int64_t start = MIN(estimate, latest);

  int64_t drift = (timing->called_ns - anchor->corrected_ns) / DRIFT_ONE_IN;
  drift = MAX(drift, 0);
  drift = MIN(drift, MAX_DRIFT_NS);
  return start < timing->called_ns + drift ? timing->called_ns : start;
}

// place_on_wall_clock returns the time of a launch's first event.
static int64_t place_on_wall_clock(struct timing *timing, int64_t duration) {
  struct anchor *anchor = &anchors[timing->counter->device];
  int64_t estimate = estimate_start(anchor, timing);
  int64_t start = bound_start(anchor, timing, estimate, duration);

  bool corrected = start != estimate;
  bool distant = start - anchor->ns > SECOND;  // a float loses precision over longer spans
  if (corrected) {
    anchor->corrected_ns = start;
  }
  if (corrected || distant) {
    // The timing gets the old anchor's event in exchange, for reuse.
    void *spare = anchor->event;
    anchor->event = timing->start;
    memory_adopt(anchor->event);
    anchor->ns = start;
    timing->start = spare;
  }
  return start;
}

// On an idle stream the first event fires while the host is still in the launch call. That is not the kernel's time.
static int64_t idle_ns(const struct timing *timing, int64_t waited, int64_t duration) {
  int64_t idle = MIN(timing->call_ns, MAX_IDLE_NS) - waited;
  idle = MAX(idle, 0);
  return MIN(idle, duration / 2);
}

// This never calls hipEventQuery, which can invalidate the job's captures, and reads streams that may be gone.
static enum outcome read_pair(void *first, void *second, int64_t *ns) {
  float ms;
  int status = real.hipEventElapsedTime(&ms, first, second);
  if (status == HIP_NOT_READY) {
    return RUNNING;
  }
  if (status != 0 || !(ms >= 0 && ms < 1e10)) {
    return FAILED;
  }
  *ns = ms * 1e6 + 0.5;
  return FINISHED;
}

enum outcome hip_events_read(struct timing *timing) {
  uint32_t device = timing->counter->device;
  if (timing->has_third) {
    int64_t empty;
    enum outcome outcome = read_pair(timing->stop, timing->third, &empty);
    if (outcome == RUNNING) {
      return RUNNING;
    }
    if (outcome == FINISHED) {
      hip_overhead_add(device, empty);
    }
  }

  int64_t raw;
  enum outcome outcome = read_pair(timing->start, timing->stop, &raw);
  if (outcome != FINISHED) {
    return outcome;
  }
  int64_t waited = place_on_wall_clock(timing, raw) - timing->called_ns;
  int64_t idle = idle_ns(timing, waited, raw);
  int64_t correction = MIN(idle + hip_overhead_ns(device), raw);

  timing->launch.duration_ns = raw - correction;
  timing->launch.correction_ns = correction;
  timing->launch.queued_ns = waited + idle;
  timing->launch.start_ns = timing->called_ns + waited + idle;
  return FINISHED;
}

void hip_events_drop_anchor(uint32_t device) {
  anchors[device].event = NULL;
}

void hip_events_forget(void) {
  for (uint32_t device = 0; device < FIRST_OPENCL_DEVICE; device++) {
    hip_events_drop_anchor(device);
  }
}
