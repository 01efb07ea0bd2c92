#include "state/cache.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/macros.h"
#include "base/memory.h"

// A handle hashes to a set of WAYS entries, newest first.
enum { SET_BITS = 10, WAYS = 4 };

struct entry {
  const void *handle;
  uint32_t tag;
  uint32_t generation;
  uint64_t value;
};

static _Atomic uint32_t generation = 1;  // entries of any other generation are stale
static THREAD_LOCAL struct entry *entries;
static pthread_key_t freed_with_thread;

static struct entry *set_of(const void *handle, uint32_t tag) {
  uint64_t key = (uintptr_t)handle + ((uint64_t)tag << 32);
  return entries + WAYS * hash_slot(key, SET_BITS);
}

uint64_t cache_find(const void *handle, uint32_t tag) {
  if (!entries) {
    return 0;
  }

  struct entry *set = set_of(handle, tag);
  uint32_t current = generation;
  for (int way = 0; way < WAYS; way++) {
    if (set[way].handle == handle && set[way].tag == tag && set[way].generation == current) {
      return set[way].value;
    }
  }
  return 0;
}

static void free_entries(void *memory) {
  free(memory);
  entries = NULL;
}

static void create_key(void) {
  pthread_key_create(&freed_with_thread, free_entries);
}

void cache_store(const void *handle, uint32_t tag, uint64_t value) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (!entries) {
    entries = memory_take((WAYS << SET_BITS) * sizeof *entries);
    if (!entries) {
      return;
    }
    pthread_once(&once, create_key);
    pthread_setspecific(freed_with_thread, entries);
  }

  struct entry *set = set_of(handle, tag);
  memmove(set + 1, set, (WAYS - 1) * sizeof *set);
  *set = (struct entry){handle, tag, generation, value};
}

void cache_invalidate(void) {
  generation++;
}
