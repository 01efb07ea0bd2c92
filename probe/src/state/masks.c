#include "state/masks.h"

#include "base/locks.h"
#include "base/macros.h"

struct mask masks[MAX_MASKS];
_Atomic uint32_t mask_count;
_Atomic int64_t dropped_masks;

void mask_add(uint32_t device, uint32_t stream, const uint32_t *words, uint32_t word_count) {
  pthread_mutex_lock(&shared_lock);
  if (mask_count < MAX_MASKS) {
    struct mask *mask = &masks[mask_count];
    mask->head = (struct wire_mask){.number = mask_count, .device = device, .stream = stream};
    // Words past MAX_MASK_WORDS name CUs that no device has.
    mask->word_count = words ? MIN(word_count, MAX_MASK_WORDS) : 0;
    for (uint32_t i = 0; i < mask->word_count; i++) {
      mask->words[i] = words[i];
    }
    mask_count++;
  } else {
    dropped_masks++;
  }
  pthread_mutex_unlock(&shared_lock);
}

void masks_forget(void) {
  mask_count = 0;
  dropped_masks = 0;
}
