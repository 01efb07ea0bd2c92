// The timed launches that have not been seen to end. Callers hold runtime_lock.
#pragma once
#include <stdint.h>

// running_poll asks the runtimes which have ended, adds those to their counters, and reports the ones that are kept.
// It is for the reporter only.
void running_poll(void);

// running_abandon forgets all of a HIP device's events, which its reset is about to invalidate.
void running_abandon(uint32_t device);

void running_forget(void);
