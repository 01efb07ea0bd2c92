// Gives HIP's streams and OpenCL's queues numbers that, unlike their addresses, are never reused.
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct stream {
  uint32_t device;
  uint32_t number;  // 0 is the default stream; the others count up from 1
};

// stream_find describes a handle. Only its runtime knows its device, so `device_of` is asked when the handle is new to
// this thread. If that returns a negative number, stream_find fails.
bool stream_find(void *handle, struct stream *stream, int (*device_of)(void *handle));

// stream_of_thread returns the number of the calling thread's own default stream.
uint32_t stream_of_thread(void);

// stream_destroyed makes the next stream at this address a new one.
void stream_destroyed(void *handle);

void streams_forget(void);
