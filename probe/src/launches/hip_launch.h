// Counts a HIP launch, and times it between two events.
//
// HIP keeps a last error for each thread, and some releases overwrite it on every call. So whatever
// can fail is done before the launch, nothing follows a failed one, and only the reporter polls.
#pragma once
#include <stdbool.h>

#include "libraries/functions.h"
#include "state/counters.h"
#include "state/timings.h"

enum hip_launch_kind { HOST_FUNCTION, MODULE_FUNCTION, GRAPH };

struct hip_launch {
  // The wrapper describes the launch.
  enum hip_launch_kind kind;
  bool grid_in_work_items;  // and not in blocks
  const void *function;     // or the graph; if NULL, the launch is left to the runtime to refuse
  dim3 grid;
  dim3 block;
  void *stream;

  // hip_launch_begin sets these.
  struct counter *counter;  // NULL if it is not counted
  struct timing *timing;    // NULL if it is not timed
};

// These come just before and just after the runtime's call, whose result is `status`.
void hip_launch_begin(struct hip_launch *launch);
void hip_launch_end(struct hip_launch *launch, int status);
