#include "state/streams.h"

#include "base/locks.h"
#include "base/macros.h"
#include "state/cache.h"

enum { MAX_STREAMS = 4096 };

struct live_stream {
  void *handle;
  uint32_t number;
};
static struct live_stream live[MAX_STREAMS];  // under shared_lock
static uint32_t live_count;
static _Atomic uint32_t last_number;

// index_of returns live_count for a handle that is not live.
static uint32_t index_of(void *handle) {
  uint32_t i = 0;
  while (i < live_count && live[i].handle != handle) {
    i++;
  }
  return i;
}

static uint32_t number_of(void *handle) {
  pthread_mutex_lock(&shared_lock);
  uint32_t i = index_of(handle);
  bool is_new = i == live_count;
  uint32_t number = is_new ? ++last_number : live[i].number;
  if (is_new && i < MAX_STREAMS) {
    live[i] = (struct live_stream){handle, number};
    live_count++;
  }
  pthread_mutex_unlock(&shared_lock);
  return number;
}

bool stream_find(void *handle, struct stream *stream, int (*device_of)(void *handle)) {
  // The cache holds the number in the high half, and the device in the low half.
  uint64_t cached = cache_find(handle, STREAM_TAG);
  if (!cached) {
    int device = device_of(handle);
    if (device < 0) {
      return false;
    }
    cached = (uint64_t)number_of(handle) << 32 | device;
    cache_store(handle, STREAM_TAG, cached);
  }

  *stream = (struct stream){.device = (uint32_t)cached, .number = cached >> 32};
  return true;
}

uint32_t stream_of_thread(void) {
  static THREAD_LOCAL uint32_t number;
  if (!number) {
    number = ++last_number;
  }
  return number;
}

void stream_destroyed(void *handle) {
  pthread_mutex_lock(&shared_lock);
  uint32_t i = index_of(handle);
  if (i < live_count) {
    live_count--;
    live[i] = live[live_count];
  }
  pthread_mutex_unlock(&shared_lock);

  cache_invalidate();
}

void streams_forget(void) {
  live_count = 0;
}
