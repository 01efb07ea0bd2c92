// Reads a launch's times from its OpenCL event. Callers hold runtime_lock.
#pragma once
#include "state/timings.h"

// opencl_events_read fills in the times of timing->launch, if it has finished. It releases the event of a launch that
// is no longer running.
enum outcome opencl_events_read(struct timing *timing);
