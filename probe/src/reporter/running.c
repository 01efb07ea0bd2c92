#include "reporter/running.h"

#include "readers/hip_devices.h"
#include "readers/hip_events.h"
#include "readers/opencl_events.h"
#include "reporter/report.h"
#include "state/counters.h"
#include "state/runtimes.h"
#include "state/sampling.h"
#include "state/timings.h"

enum { MAX_BUSY_STREAMS = 64 };

static struct timing *running;  // oldest first

// The streams on which one poll has found a launch still running. Those behind it need not be asked.
struct busy_streams {
  uint64_t keys[MAX_BUSY_STREAMS];
  int count;
};

static void collect_submitted(void) {
  struct timing **end = &running;
  while (*end) {
    end = &(*end)->next;
  }
  *end = timings_collect();
}

static enum outcome read_outcome(struct timing *timing, struct busy_streams *busy) {
  uint32_t device = timing->counter->device;
  uint64_t key = timing->launch.stream * MAX_DEVICES + device;
  for (int i = 0; i < busy->count; i++) {
    if (busy->keys[i] == key) {
      return RUNNING;
    }
  }

  enum outcome outcome = device < FIRST_OPENCL_DEVICE ? hip_events_read(timing) : opencl_events_read(timing);
  if (outcome == RUNNING && busy->count < MAX_BUSY_STREAMS) {
    busy->keys[busy->count] = key;
    busy->count++;
  }
  return outcome;
}

// finish accounts for the timing that `link` points to, and takes it off the list.
static void finish(struct timing **link, enum outcome outcome) {
  struct timing *timing = *link;
  if (outcome == FINISHED) {
    counter_add_sample(timing->counter, &timing->launch, timing->weight);
    if (sampling_keep(timing->counter->device)) {
      report_launch(timing);
    }
  } else {
    lost_timings++;
  }

  *link = timing->next;
  timing_retire(timing);
}

void running_poll(void) {
  // In this order, HIP's devices are listed before any of the collected launches is read.
  collect_submitted();
  hip_devices_list();

  struct busy_streams busy = {.count = 0};
  struct timing **link = &running;
  while (*link && !runtimes_gone) {
    enum outcome outcome = read_outcome(*link, &busy);
    if (outcome == RUNNING) {
      link = &(*link)->next;
    } else {
      finish(link, outcome);
    }
  }
}

void running_abandon(uint32_t device) {
  collect_submitted();
  struct timing **link = &running;
  while (*link) {
    if ((*link)->counter->device == device) {
      finish(link, FAILED);
    } else {
      link = &(*link)->next;
    }
  }

  timings_drop_events(device);
  hip_events_drop_anchor(device);
}

void running_forget(void) {
  running = NULL;
}
