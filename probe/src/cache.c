// A cache of each thread's own, so that an untimed launch takes no lock and asks the runtime for no name.
#include "probe.h"

enum { SET_BITS = 10, WAYS = 4 };

struct entry {
  const void *handle;
  uint32_t tag, generation;
  uint64_t value;
};

static _Atomic uint32_t generation = 1;
static THREAD_LOCAL struct entry *entries;
static pthread_key_t owner;

static struct entry *set_of(const void *handle, uint32_t tag) {
  return entries + WAYS * (((uintptr_t)handle + ((uint64_t)tag << 32)) * 0x9e3779b97f4a7c15 >> (64 - SET_BITS));
}

uint64_t cache_find(const void *handle, uint32_t tag) {
  if (!entries) return 0;
  struct entry *set = set_of(handle, tag);
  uint32_t current = generation;
  for (int way = 0; way < WAYS; way++)
    if (set[way].handle == handle && set[way].tag == tag && set[way].generation == current) return set[way].value;
  return 0;
}

static void thread_ends(void *memory) {
  free(memory);
  entries = NULL;
}

static void make_key(void) { pthread_key_create(&owner, thread_ends); }

void cache_store(const void *handle, uint32_t tag, uint64_t value) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (!entries) {
    if (!(entries = calloc(WAYS << SET_BITS, sizeof *entries))) return;
    pthread_once(&once, make_key);
    pthread_setspecific(owner, entries);
  }
  struct entry *set = set_of(handle, tag);
  memmove(set + 1, set, (WAYS - 1) * sizeof *set);
  *set = (struct entry){handle, tag, generation, value};
}

void cache_invalidate(void) { generation++; }
