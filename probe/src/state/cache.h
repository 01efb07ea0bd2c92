// What each thread remembers about the runtimes' handles, so that an untimed launch takes no lock and asks the runtime
// for no name.
#pragma once
#include <stdint.h>

// A tag says what is remembered about a handle: its stream, or its counter on a device under an engine.
#define STREAM_TAG UINT32_MAX
#define KERNEL_TAG(device, engine) ((device) | (engine) << 16)

// cache_find returns 0 for what is absent.
uint64_t cache_find(const void *handle, uint32_t tag);

void cache_store(const void *handle, uint32_t tag, uint64_t value);

// cache_invalidate empties every thread's cache. Call it before a handle is freed, as its address can be reused.
void cache_invalidate(void);
