// The session's counters, found by what they count. Their number and size are bounded.
#pragma once
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "state/histogram.h"
#include "wire.h"

// What a counter counts: a kernel, by its name, or a graph, by its contents.
struct subject {
  enum frame frame;   // FRAME_COUNTER or FRAME_GRAPH
  const void *bytes;  // what follows wire_counter in that frame
  size_t size;
};

// One kernel or graph on one device under one engine.
struct counter {
  struct wire_count *count;  // in the journal
  _Atomic uint32_t period;   // one launch in this many is timed, at random
  uint32_t id;               // its index in `counters`
  uint32_t device;
  uint32_t engine;  // its number in engines.h, or 0

  const struct wire_counter *head;  // in the journal, as is the subject
  struct subject subject;
  uint64_t subject_hash;  // of a kernel, it is the same in every process

  // What has happened since the period was last set. Under shared_lock.
  struct {
    int64_t began_ns;
    uint64_t calls_before;
    uint32_t chosen;
  } window;

  // Only the reporter uses these.
  uint64_t reviewed_calls;  // at the latest sampling_review
  uint64_t reported_calls;
  uint64_t reported_timed;
  double weight;                  // the sum of the samples' weights
  double weighted_ns;             // the sum of their durations, each times its weight
  double weighted_correction_ns;  // likewise
  struct histogram histogram;
};

// A counter is complete before counter_count includes it, so the reporter reads without a lock.
extern struct counter *counters[MAX_COUNTERS];
extern _Atomic uint32_t counter_count;

// counter_named finds or creates a kernel's counter. It returns NULL only if memory has run out.
struct counter *counter_named(const char *name, uint32_t device, uint32_t engine);

// counter_moved returns the counter of the same kernel on another device or under another engine.
// Callers hold shared_lock.
struct counter *counter_moved(struct counter *counter, uint32_t device, uint32_t engine);

// counter_of_graph finds or creates a graph's counter. It returns NULL if there is no room. Callers hold shared_lock.
struct counter *counter_of_graph(struct wire_graph *graph, size_t members, uint32_t device, uint32_t engine);

// counter_add_call counts one launch that the runtime accepted.
static inline void counter_add_call(struct counter *counter) {
  atomic_fetch_add_explicit(&counter->count->calls, 1, memory_order_relaxed);
}

// counter_add_sample takes in a timed launch that stands for `weight` launches. It is for the reporter only.
void counter_add_sample(struct counter *counter, const struct wire_launch *launch, uint32_t weight);

void counters_forget(void);
