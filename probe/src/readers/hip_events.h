// Turns a pair of HIP events into a start on the wall clock and a duration. Callers hold runtime_lock.
#pragma once
#include <stdint.h>

#include "state/timings.h"

// hip_events_read fills in the times of timing->launch, if it has finished.
enum outcome hip_events_read(struct timing *timing);

// hip_events_drop_anchor forgets the event that a device's launches are placed from.
void hip_events_drop_anchor(uint32_t device);

void hip_events_forget(void);
