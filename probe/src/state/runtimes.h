// How far each runtime has started, the environment that it started with, and the devices that it lists.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "wire.h"

// A HIP device's index is its ordinal. OpenCL's devices take the upper half.
enum { FIRST_OPENCL_DEVICE = MAX_DEVICES / 2 };

struct device {
  _Atomic bool described;  // `description` is complete
  struct wire_device description;
};
extern struct device devices[MAX_DEVICES];

struct runtime {
  _Atomic bool seen;                // the job has made a call that may start it
  _Atomic bool environment_copied;  // `environment` is complete
  _Atomic bool started;             // that call has returned, so the reporter's calls cannot be what starts it
  _Atomic int listed;               // 1 + the length of its list of devices; 0 until it was asked
  char *environment;                // entries that each end in NUL; NULL if it was too large
  size_t environment_size;
};
extern struct runtime runtimes[APIS];

// The process is exiting, and its runtimes may be torn down. They must not be called any more.
extern _Atomic bool runtimes_gone;

// runtime_starting comes before a call that may start the runtime. It tells whether that is the first such call, and
// then copies the environment.
bool runtime_starting(enum api api);

// unknown_device returns a description in which nothing is known yet.
struct wire_device unknown_device(enum api api, uint32_t index);
