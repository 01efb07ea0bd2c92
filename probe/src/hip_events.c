// Turns a pair of HIP events into a start on the wall clock and a duration, on the reporter.
#include "probe.h"

enum {
  HIP_NOT_READY = 600,
  DRIFT_ONE_IN = 10000,  // how far the GPU's clock may run ahead of the host's
  MAX_DRIFT_NS = 200000,
  MAX_IDLE_NS = 10000,  // a longer call may have been held up after it had submitted the kernel
};

// HIP tells only the time between two events. Each device's anchor is an earlier event whose time is
// estimated; a launch began no sooner than it was called and ended no later than now, and whenever
// one of those bounds corrects the estimate, that launch becomes the anchor. This adds no GPU work.
static struct anchor {
  void *event;
  int64_t ns;
  int64_t corrected_ns;
} anchors[FIRST_OPENCL_DEVICE];

void hip_drop_anchor(uint32_t device) { anchors[device].event = NULL; }

static int64_t place(struct timing *timing, int64_t duration) {
  struct anchor *anchor = &anchors[timing->counter->device];
  float ms;
  int64_t estimate = anchor->event && !real.hipEventElapsedTime(&ms, anchor->event, timing->start) ? anchor->ns + (int64_t)(ms * 1e6) : 0;
  int64_t start = estimate, latest = wall_ns() - duration, drift = (timing->called_ns - anchor->corrected_ns) / DRIFT_ONE_IN;
  if (start > latest) start = latest;
  if (start < timing->called_ns + (drift < 0 ? 0 : drift < MAX_DRIFT_NS ? drift : MAX_DRIFT_NS)) start = timing->called_ns;
  if (start != estimate || start - anchor->ns > SECOND) {  // a float loses precision over longer spans
    void *spare = anchor->event;
    *anchor = (struct anchor){timing->start, start, start != estimate ? start : anchor->corrected_ns};
    timing->start = spare;
  }
  return start;
}

// Never hipEventQuery: it can invalidate the job's captures, and reads streams that may be gone.
enum outcome hip_read(struct timing *timing) {
  float ms;
  int status = real.hipEventElapsedTime(&ms, timing->start, timing->stop);
  if (status == HIP_NOT_READY) return RUNNING;
  if (status || !(ms >= 0 && ms < 1e10)) return FAILED;
  int64_t duration = ms * 1e6 + 0.5, waited = place(timing, duration) - timing->called_ns;
  // On an idle stream the first event fires while the host is still in the launch call. That is not the kernel's time.
  int64_t idle = (timing->call_ns < MAX_IDLE_NS ? timing->call_ns : MAX_IDLE_NS) - waited;
  idle = idle < 0 ? 0 : idle < duration / 2 ? idle : duration / 2;
  timing->launch.duration_ns = duration - idle;
  timing->launch.queued_ns = waited + idle;
  timing->launch.start_ns = timing->called_ns + waited + idle;
  return FINISHED;
}
