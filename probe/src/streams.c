// Gives streams and queues numbers that, unlike their addresses, are never reused, and keeps their CU masks.
#include "probe.h"

enum { MAX_STREAMS = 4096 };

struct mask masks[MAX_MASKS];
_Atomic uint32_t mask_count;
_Atomic int64_t dropped_masks;

static struct {
  void *handle;
  uint32_t number;
} live[MAX_STREAMS];
static uint32_t live_count;
static _Atomic uint32_t last_number;

static uint32_t place_of(void *handle) {
  uint32_t i = 0;
  while (i < live_count && live[i].handle != handle) i++;
  return i;
}

// stream_find fails where device_of does, by returning a negative number.
bool stream_find(void *handle, struct stream *stream, int (*device_of)(void *handle)) {
  uint64_t known = cache_find(handle, STREAM_TAG);
  if (!known) {
    int device = device_of(handle);
    if (device < 0) return false;
    pthread_mutex_lock(&shared_lock);
    uint32_t i = place_of(handle), number = i < live_count ? live[i].number : ++last_number;
    if (i == live_count && i < MAX_STREAMS) live[i].handle = handle, live[i].number = number, live_count++;
    pthread_mutex_unlock(&shared_lock);
    cache_store(handle, STREAM_TAG, known = (uint64_t)number << 32 | device);
  }
  *stream = (struct stream){(uint32_t)known, known >> 32};
  return true;
}

uint32_t stream_of_thread(void) {
  static THREAD_LOCAL uint32_t number;
  if (!number) number = ++last_number;
  return number;
}

void stream_destroyed(void *handle) {
  pthread_mutex_lock(&shared_lock);
  uint32_t i = place_of(handle);
  if (i < live_count) live[i] = live[--live_count];
  pthread_mutex_unlock(&shared_lock);
  cache_invalidate();
}

// Words past MAX_MASK_WORDS name CUs that no device has.
void stream_add_mask(uint32_t device, uint32_t number, const uint32_t *words, uint32_t word_count) {
  pthread_mutex_lock(&shared_lock);
  if (mask_count < MAX_MASKS) {
    struct mask *mask = &masks[mask_count];
    mask->head = (struct wire_mask){mask_count, device, number};
    mask->word_count = !words ? 0 : word_count < MAX_MASK_WORDS ? word_count : MAX_MASK_WORDS;
    for (uint32_t i = 0; i < mask->word_count; i++) mask->words[i] = words[i];
    mask_count++;
  } else {
    dropped_masks++;
  }
  pthread_mutex_unlock(&shared_lock);
}

void streams_forget(void) { dropped_masks = mask_count = live_count = 0; }
