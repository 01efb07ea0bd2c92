#include "state/counters.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/locks.h"
#include "base/memory.h"
#include "state/cache.h"

enum {
  SLOTS = 2 * MAX_COUNTERS,
  MAX_NAMED = MAX_COUNTERS - MAX_DEVICES,  // leaves each device a counter for all other kernels
  MAX_NAME_BYTES = 8 << 20,
  MAX_ALL_BUCKETS = 256 << 10,
};

#define FNV_PRIME 0x100000001b3

struct counter *counters[MAX_COUNTERS];
_Atomic uint32_t counter_count;

static struct counter *slots[SLOTS];  // a hash table with linear probing, under shared_lock
static size_t name_bytes;
static size_t all_buckets;

struct key {
  const char *name;
  size_t length;  // may stop short of the name's end
  uint32_t device;
  uint32_t engine;
};

static uint64_t hash_of(struct key key) {
  uint64_t hash = KERNEL_TAG(key.device, key.engine);
  for (size_t i = 0; i < key.length; i++) {
    hash = (hash ^ (uint8_t)key.name[i]) * FNV_PRIME;
  }
  return hash ^ hash >> 32;
}

static bool has_key(const struct counter *counter, struct key key) {
  if (counter->device != key.device || counter->engine != key.engine) {
    return false;
  }
  return strncmp(counter->name, key.name, key.length) == 0 && counter->name[key.length] == '\0';
}

// slot_of returns the slot that holds a key's counter, or the empty one where it belongs.
static struct counter **slot_of(struct key key) {
  for (uint64_t i = hash_of(key);; i++) {
    struct counter **slot = &slots[i % SLOTS];
    if (!*slot || has_key(*slot, key)) {
      return slot;
    }
  }
}

static struct counter *create_counter(struct key key) {
  struct counter *counter = memory_take(sizeof *counter + key.length + 1);
  if (!counter) {
    return NULL;
  }

  counter->id = counter_count;
  counter->device = key.device;
  counter->engine = key.engine;
  counter->period = 1;
  counter->window.began_ns = steady_ns();
  memcpy(counter->name, key.name, key.length);

  name_bytes += key.length;
  counters[counter->id] = counter;
  counter_count++;
  return counter;
}

struct counter *counter_named(const char *name, uint32_t device, uint32_t engine) {
  static const char others[] = "(other kernels)";
  if (!name || !*name) {
    name = "(unnamed kernel)";
  }
  struct key key = {name, strnlen(name, MAX_NAME), device, engine};

  pthread_mutex_lock(&shared_lock);
  struct counter **slot = slot_of(key);
  bool full = counter_count >= MAX_NAMED || name_bytes + key.length > MAX_NAME_BYTES;
  if (!*slot && full) {
    key = (struct key){.name = others, .length = strlen(others), .device = device};
    slot = slot_of(key);
  }
  if (!*slot) {
    *slot = create_counter(key);
  }
  struct counter *counter = *slot;
  pthread_mutex_unlock(&shared_lock);
  return counter;
}

// The whole part of 16 log2(ns), as schema.Bucket has it. Each squaring yields one more bit of the logarithm.
static int bucket_number(int64_t ns) {
  if (ns < 1) {
    return 0;
  }

  int number = 63 - __builtin_clzll(ns);
  double mantissa = (double)ns / (1ULL << number);
  for (int bit = 0; bit < 4; bit++) {
    mantissa *= mantissa;
    number *= 2;
    if (mantissa >= 2) {
      mantissa /= 2;
      number++;
    }
  }
  return number;
}

static struct bucket *nearest_bucket(struct counter *counter, int number) {
  struct bucket *nearest = NULL;
  for (int i = 0; i < counter->bucket_count; i++) {
    struct bucket *bucket = &counter->buckets[i];
    if (!nearest || abs(bucket->number - number) < abs(nearest->number - number)) {
      nearest = bucket;
    }
  }
  return nearest;
}

// bucket_for finds or adds a bucket. Past the limits the nearest one stands in, but a counter always gets its first.
static struct bucket *bucket_for(struct counter *counter, int number) {
  struct bucket *nearest = nearest_bucket(counter, number);
  bool full = counter->bucket_count >= MAX_BUCKETS || all_buckets >= MAX_ALL_BUCKETS;
  if (nearest && (nearest->number == number || full)) {
    return nearest;
  }

  struct bucket *grown = realloc(counter->buckets, (counter->bucket_count + 1) * sizeof *grown);
  if (!grown) {
    return nearest;
  }

  struct bucket *added = &grown[counter->bucket_count];
  *added = (struct bucket){.number = number};
  counter->buckets = grown;
  counter->bucket_count++;
  all_buckets++;
  return added;
}

void counter_add_sample(struct counter *counter, int64_t ns, uint32_t weight) {
  counter->timed++;
  counter->weight += weight;
  counter->weighted_ns += (double)ns * weight;
  counter->mean_ns = counter->weighted_ns / counter->weight;

  struct bucket *bucket = bucket_for(counter, bucket_number(ns));
  if (bucket) {
    bucket->weight += weight;
  }
}

void counters_forget(void) {
  memset(slots, 0, sizeof slots);
  counter_count = 0;
  name_bytes = 0;
  all_buckets = 0;
}
