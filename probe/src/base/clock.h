// The host's clocks, in nanoseconds.
#pragma once
#include <stdint.h>

#define MILLISECOND 1000000LL
#define SECOND 1000000000LL

// steady_ns never steps, so it is the clock for spans of time.
int64_t steady_ns(void);

// wall_ns counts from 1970.
int64_t wall_ns(void);
