// Finds the counter of a kernel's handle, whichever runtime the handle belongs to.
#pragma once
#include <stdint.h>

#include "state/cache.h"
#include "state/counters.h"

// kernel_cached_counter returns NULL if this thread does not know the handle. The caller then asks the runtime for the
// kernel's name, and calls kernel_add.
static inline struct counter *kernel_cached_counter(const void *handle, uint32_t device, uint32_t engine) {
  return (struct counter *)(uintptr_t)cache_find(handle, KERNEL_TAG(device, engine));
}

// kernels_expect makes the session ready to count. It comes before a counter is created.
void kernels_expect(void);

// kernel_add ties a handle to the counter of its name, for this thread. It returns NULL only if memory has run out.
struct counter *kernel_add(const void *handle, const char *name, uint32_t device, uint32_t engine);
