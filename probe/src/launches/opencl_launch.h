// Counts an OpenCL launch, and times it by its event.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "state/counters.h"
#include "state/timings.h"

struct opencl_launch {
  // The wrapper describes the launch.
  void *queue;
  void *kernel;
  uint32_t dimensions;
  const size_t *global;
  const size_t *local;
  void **event;  // where the call is to put its event; a timed launch gets a place if the job gave none

  // opencl_launch_begin sets these.
  struct counter *counter;  // NULL if it is not counted
  struct timing *timing;    // NULL if it is not timed
};

// These come just before and just after the runtime's call, whose result is `status`.
void opencl_launch_begin(struct opencl_launch *launch);
void opencl_launch_end(struct opencl_launch *launch, int status);
