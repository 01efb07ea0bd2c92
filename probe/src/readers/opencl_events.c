#include "readers/opencl_events.h"

#include "base/macros.h"
#include "libraries/real.h"

enum { EVENT_STATUS = 0x11D3, PROFILING_QUEUED = 0x1280 };

// In the order of OpenCL's queries, from PROFILING_QUEUED on.
enum moment { QUEUED, SUBMITTED, STARTED, ENDED, MOMENTS };

static bool read_moments(void *event, int64_t at[MOMENTS]) {
  for (int i = 0; i < MOMENTS; i++) {
    if (real.clGetEventProfilingInfo(event, PROFILING_QUEUED + i, sizeof at[i], &at[i], NULL) != 0) {
      return false;
    }
  }
  return true;
}

enum outcome opencl_events_read(struct timing *timing) {
  // The status is positive until the launch completes, and negative if it failed.
  int status;
  bool answered = real.clGetEventInfo(timing->stop, EVENT_STATUS, sizeof status, &status, NULL) == 0;
  if (answered && status > 0) {
    return RUNNING;
  }

  int64_t at[MOMENTS];
  bool timed = answered && status == 0 && read_moments(timing->stop, at);
  real.clReleaseEvent(timing->stop);
  if (!timed || at[ENDED] < at[STARTED]) {
    return FAILED;
  }

  struct wire_launch *launch = &timing->launch;
  launch->duration_ns = at[ENDED] - at[STARTED];
  launch->queued_ns = MAX(at[STARTED] - at[QUEUED], 0);
  launch->submit_ns = MAX(at[STARTED] - at[SUBMITTED], 0);
  // The device's clock has an origin of its own, so its "queued" is taken to be the moment of the call.
  launch->start_ns = timing->called_ns + launch->queued_ns;
  return FINISHED;
}
