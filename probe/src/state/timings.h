// Launches that are being timed. A job's thread takes a timing from a pool and submits it; the reporter collects it,
// and retires it to the pool when its launch has ended.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "state/counters.h"
#include "wire.h"

struct timing {
  struct timing *next;
  struct counter *counter;
  uint32_t weight;    // how many launches it stands for
  void *start;        // HIP's first event. HIP's events stay with the timing for reuse
  void *stop;         // HIP's second event, or OpenCL's only one
  void *third;        // recorded straight after `stop`, with which it makes an empty pair
  bool has_third;     // for this launch
  int64_t called_ns;  // the wall clock just before the launch
  int64_t call_ns;    // how long HIP's launch call took
  struct wire_launch launch;
};

// What a runtime says of a submitted timing.
enum outcome { RUNNING, FINISHED, FAILED };

extern _Atomic int64_t lost_timings;       // launches that were chosen, but whose time will never be known
extern _Atomic int64_t timings_in_flight;  // submitted and not yet retired

// timing_take returns NULL if the process is exiting, or if too many launches are in flight, which it counts as a loss.
struct timing *timing_take(struct counter *counter, uint32_t weight);

// timing_return gives back a timing that was not submitted.
void timing_return(struct timing *timing);

void timing_submit(struct timing *timing);

// timings_collect returns the list of those submitted since it was last called, oldest first.
struct timing *timings_collect(void);

// timing_retire gives back a timing that was collected.
void timing_retire(struct timing *timing);

// timings_drop_events makes a device's pool forget its events.
void timings_drop_events(uint32_t device);

void timings_forget(void);
