// What a pair of HIP events adds to the time between them, on each device. Two events with nothing between them
// show much of it. Callers hold runtime_lock.
#pragma once
#include <stdint.h>

// hip_overhead_add takes in the time of an empty pair.
void hip_overhead_add(uint32_t device, int64_t ns);

// hip_overhead_ns is 0 until a pair was measured.
int64_t hip_overhead_ns(uint32_t device);

void hip_overhead_forget(void);
