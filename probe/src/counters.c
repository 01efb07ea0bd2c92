// The session's counters, found by name. Their number and size are bounded.
#include "probe.h"

enum {
  SLOTS = 2 * MAX_COUNTERS,
  MAX_NAMED = MAX_COUNTERS - MAX_DEVICES,  // leaves each device a counter for all the rest
  MAX_NAME_BYTES = 8 << 20,
  MAX_ALL_BUCKETS = 256 << 10,
};

struct counter *counters[MAX_COUNTERS];
_Atomic uint32_t counter_count;

static struct counter *slots[SLOTS];
static size_t name_bytes, all_buckets;

static struct counter **slot_of(const char *name, size_t length, uint32_t device, uint32_t engine) {
  uint64_t hash = KERNEL_TAG(device, engine);
  for (size_t i = 0; i < length; i++) hash = (hash ^ (uint8_t)name[i]) * 0x100000001b3;
  for (hash ^= hash >> 32;; hash++) {
    struct counter **slot = &slots[hash % SLOTS], *c = *slot;
    if (!c || (c->device == device && c->engine == engine && !strncmp(c->name, name, length) && !c->name[length])) return slot;
  }
}

// counter_named returns NULL only if memory has run out.
struct counter *counter_named(const char *name, uint32_t device, uint32_t engine) {
  session_start();
  if (!counter_count) session_flush_at_exit();
  if (!name || !*name) name = "(unnamed kernel)";
  size_t length = strnlen(name, MAX_NAME);
  pthread_mutex_lock(&shared_lock);
  struct counter **slot = slot_of(name, length, device, engine);
  if (!*slot && (counter_count >= MAX_NAMED || name_bytes + length > MAX_NAME_BYTES)) {
    name = "(other kernels)", length = strlen(name), engine = 0;
    slot = slot_of(name, length, device, engine);
  }
  struct counter *counter = *slot;
  if (!counter && (counter = calloc(1, sizeof *counter + length + 1))) {
    counter->id = counter_count, counter->device = device, counter->engine = engine;
    counter->period = 1;
    counter->window.since = steady_ns();
    memcpy(counter->name, name, length);
    name_bytes += length;
    *slot = counters[counter_count] = counter;
    counter_count++;
  }
  pthread_mutex_unlock(&shared_lock);
  return counter;
}

// The whole part of 16 log2(ns), as schema.Bucket has it. Each squaring yields one more bit of the logarithm.
static int bucket_of(int64_t ns) {
  if (ns < 1) return 0;
  int bucket = 63 - __builtin_clzll(ns);
  double rest = (double)ns / (1ULL << bucket);
  for (int bit = 0; bit < 4; bit++) {
    rest *= rest, bucket *= 2;
    if (rest >= 2) rest /= 2, bucket++;
  }
  return bucket;
}

void counter_add_sample(struct counter *c, int64_t ns, uint32_t weight) {
  c->timed++;
  c->weight += weight;
  c->weighted_ns += (double)ns * weight;
  c->mean_ns = c->weighted_ns / c->weight;

  int wanted = bucket_of(ns);
  struct bucket *nearest = NULL, *grown;
  for (struct bucket *b = c->buckets; b < c->buckets + c->bucket_count; b++)
    if (!nearest || abs(b->bucket - wanted) < abs(nearest->bucket - wanted)) nearest = b;
  bool room = c->bucket_count < MAX_BUCKETS && all_buckets < MAX_ALL_BUCKETS;
  if ((!nearest || (nearest->bucket != wanted && room)) && (grown = realloc(c->buckets, (c->bucket_count + 1) * sizeof *grown))) {
    c->buckets = grown;
    nearest = &grown[c->bucket_count++];
    *nearest = (struct bucket){wanted, 0};
    all_buckets++;
  }
  if (nearest) nearest->weight += weight;
}

void counters_forget(void) {
  memset(slots, 0, sizeof slots);
  name_bytes = all_buckets = counter_count = 0;
}
