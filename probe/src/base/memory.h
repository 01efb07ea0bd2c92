// Memory that the probe holds for good, and that a forked child abandons. No leak checker must blame the job for it.
#pragma once
#include <stddef.h>

// memory_take returns zeroed memory, or NULL.
void *memory_take(size_t size);

// memory_adopt is for an object that a runtime made for the probe.
void memory_adopt(const void *memory);
