// Describes HIP's devices. This runs on the reporter, where no failure reaches the job's last error.
#pragma once

// hip_devices_list fills in `devices` when HIP has started, once. It also makes the thread safe for the job's
// captures, so it comes before any reading of events.
void hip_devices_list(void);
