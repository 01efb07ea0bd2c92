// The CU masks that the job asked for when it created streams.
#pragma once
#include <stdint.h>

#include "wire.h"

struct mask {
  struct wire_mask head;
  uint32_t words[MAX_MASK_WORDS];
  uint32_t word_count;
};

// A mask is complete before mask_count includes it, so the reporter reads without a lock.
extern struct mask masks[MAX_MASKS];
extern _Atomic uint32_t mask_count;
extern _Atomic int64_t dropped_masks;

// mask_add records a mask. `stream` is the stream's number, or 0 if the runtime refused to create it.
void mask_add(uint32_t device, uint32_t stream, const uint32_t *words, uint32_t word_count);

void masks_forget(void);
