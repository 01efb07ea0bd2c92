#include "state/counters.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/locks.h"
#include "base/memory.h"
#include "state/cache.h"
#include "state/engines.h"
#include "state/journal.h"

enum {
  SLOTS = 2 * MAX_COUNTERS,
  MAX_NAMED = MAX_COUNTERS - MAX_DEVICES,  // leaves each device a counter for all other kernels
  MAX_NAME_BYTES = 8 << 20,
  MAX_GRAPHS = 4096,
  MAX_GRAPH_BYTES = 8 << 20,
};

struct counter *counters[MAX_COUNTERS];
_Atomic uint32_t counter_count;

// These are under shared_lock.
static struct counter *slots[SLOTS];  // a hash table with linear probing
static size_t name_bytes;
static size_t graph_count;
static size_t graph_bytes;

struct key {
  struct subject subject;
  uint64_t subject_hash;
  uint32_t device;
  uint32_t engine;
};

static struct key key_of(struct subject subject, uint32_t device, uint32_t engine) {
  return (struct key){subject, hash_bytes(subject.bytes, subject.size), device, engine};
}

static bool has_key(const struct counter *counter, struct key key) {
  struct subject own = counter->subject;
  return counter->device == key.device && counter->engine == key.engine && own.frame == key.subject.frame &&
         own.size == key.subject.size && memcmp(own.bytes, key.subject.bytes, own.size) == 0;
}

// slot_of returns the slot that holds a key's counter, or the empty one where it belongs.
static struct counter **slot_of(struct key key) {
  for (uint64_t i = hash_mix(key.subject_hash + KERNEL_TAG(key.device, key.engine));; i++) {
    struct counter **slot = &slots[i % SLOTS];
    if (!*slot || has_key(*slot, key)) {
      return slot;
    }
  }
}

// The limits above keep the counters within the journal, so either both frames are added or neither is.
static bool add_to_journal(struct counter *counter, struct subject subject) {
  struct wire_counter head = {.id = counter->id, .device = counter->device};
  if (counter->engine) {
    head.has_engine = true;
    head.engine = engines[counter->engine - 1].id;
  }
  struct wire_count count = {.id = counter->id};
  counter->head = journal_add(subject.frame, &head, sizeof head, subject.bytes, subject.size);
  counter->count = counter->head ? journal_add(FRAME_COUNT, &count, sizeof count, NULL, 0) : NULL;
  return counter->count != NULL;
}

static struct counter *create_counter(struct key key) {
  struct counter *counter = memory_take(sizeof *counter);
  if (!counter) {
    return NULL;
  }

  counter->id = counter_count;
  counter->device = key.device;
  counter->engine = key.engine;
  counter->period = 1;
  counter->window.began_ns = steady_ns();
  if (!add_to_journal(counter, key.subject)) {
    free(counter);
    return NULL;
  }
  counter->subject = key.subject;
  counter->subject.bytes = counter->head + 1;
  counter->subject_hash = key.subject_hash;

  if (key.subject.frame == FRAME_GRAPH) {
    graph_count++;
    graph_bytes += key.subject.size;
  } else {
    name_bytes += key.subject.size;
  }
  counters[counter->id] = counter;
  counter_count++;
  return counter;
}

// find_counter returns NULL if the counter is new and has no room.
static struct counter *find_counter(struct key key, bool has_room) {
  struct counter **slot = slot_of(key);
  if (!*slot && has_room) {
    *slot = create_counter(key);
  }
  return *slot;
}

static struct subject kernel_named(const char *name) {
  return (struct subject){FRAME_COUNTER, name, strnlen(name, MAX_NAME)};
}

static struct counter *find_kernel(struct key key) {
  bool has_room = counter_count < MAX_NAMED && name_bytes + key.subject.size <= MAX_NAME_BYTES;
  struct counter *counter = find_counter(key, has_room);
  return counter ? counter : find_counter(key_of(kernel_named("(other kernels)"), key.device, 0), true);
}

struct counter *counter_named(const char *name, uint32_t device, uint32_t engine) {
  struct key key = key_of(kernel_named(name && *name ? name : "(unnamed kernel)"), device, engine);
  pthread_mutex_lock(&shared_lock);
  struct counter *counter = find_kernel(key);
  pthread_mutex_unlock(&shared_lock);
  return counter;
}

struct counter *counter_moved(struct counter *counter, uint32_t device, uint32_t engine) {
  if (counter->device == device && counter->engine == engine) {
    return counter;
  }
  return find_kernel((struct key){counter->subject, counter->subject_hash, device, engine});
}

// has_room_for_graph tells whether one more would stay within a share of the graphs' limits.
static bool has_room_for_graph(size_t size, double share) {
  return counter_count < MAX_NAMED && graph_count < MAX_GRAPHS * share && graph_bytes + size <= MAX_GRAPH_BYTES * share;
}

// A job that changes a grid at every step makes ever new graphs. Once they have taken half the room, new ones that
// differ only in their sizes share a counter, so their kernels are still counted.
struct counter *counter_of_graph(struct wire_graph *graph, size_t members, uint32_t device, uint32_t engine) {
  size_t size = offsetof(struct wire_graph, members) + members * sizeof *graph->members;
  struct subject subject = {FRAME_GRAPH, graph, size};
  struct counter *counter = find_counter(key_of(subject, device, engine), has_room_for_graph(size, 0.5));
  if (counter) {
    return counter;
  }
  graph->sizes = 0;
  return find_counter(key_of(subject, device, engine), has_room_for_graph(size, 1));
}

void counter_add_sample(struct counter *counter, const struct wire_launch *launch, uint32_t weight) {
  counter->weight += weight;
  counter->weighted_ns += (double)launch->duration_ns * weight;
  counter->weighted_correction_ns += (double)launch->correction_ns * weight;
  histogram_add(&counter->histogram, launch->duration_ns, weight);

  counter->count->mean_ns = counter->weighted_ns / counter->weight + 0.5;
  counter->count->mean_correction_ns = counter->weighted_correction_ns / counter->weight + 0.5;
  counter->count->timed++;
}

void counters_forget(void) {
  memset(slots, 0, sizeof slots);
  counter_count = 0;
  name_bytes = 0;
  graph_count = 0;
  graph_bytes = 0;
}
