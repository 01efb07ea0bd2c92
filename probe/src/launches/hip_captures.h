// Follows the capture of HIP streams into graphs. A captured launch does not run until its graph is launched.
#pragma once
#include <stdbool.h>

// The captures in progress, in any thread. Counting too many only costs time, so the count rises before one begins
// and falls after it has ended.
extern _Atomic int hip_captures;

// These come before and after a call that begins a capture, and after one that ends it. `status` is the call's.
void hip_capture_before_begin(void);
void hip_capture_after_begin(int status);
void hip_capture_after_end(int status);

// hip_is_capturing asks HIP about a stream. Do not ask about the null stream: it is never captured, and asking can
// fail.
bool hip_is_capturing(void *stream);
