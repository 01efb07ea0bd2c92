// The session's counters, found by name. Their number and size are bounded.
#pragma once
#include <stdatomic.h>
#include <stdint.h>

#include "wire.h"

// One bar of a histogram of durations.
struct bucket {
  int number;
  double weight;  // how many launches its samples stand for
};

// One kernel on one device under one engine.
struct counter {
  _Atomic uint64_t calls;
  _Atomic uint32_t period;  // one launch in this many is timed, at random
  uint32_t id;              // its index in `counters`
  uint32_t device;
  uint32_t engine;  // its number in engines.h, or 0

  // What has happened since the period was last set. Under shared_lock.
  struct {
    int64_t began_ns;
    uint64_t calls_before;
    uint32_t chosen;
  } window;

  _Atomic int64_t mean_ns;  // 0 until a launch was timed

  // Only the reporter uses these.
  uint64_t timed;
  uint64_t reviewed_calls;  // at the latest sampling_review
  uint64_t reported_calls;
  uint64_t reported_timed;
  double weight;       // the sum of the samples' weights
  double weighted_ns;  // the sum of their durations, each times its weight
  struct bucket *buckets;
  int bucket_count;

  char name[];
};

// A counter is complete before counter_count includes it, so the reporter reads without a lock.
extern struct counter *counters[MAX_COUNTERS];
extern _Atomic uint32_t counter_count;

// counter_named finds or creates a counter. It returns NULL only if memory has run out.
struct counter *counter_named(const char *name, uint32_t device, uint32_t engine);

// counter_add_call counts one launch that the runtime accepted.
static inline void counter_add_call(struct counter *counter) {
  atomic_fetch_add_explicit(&counter->calls, 1, memory_order_relaxed);
}

// counter_add_sample takes in a timed launch that stands for `weight` launches. It is for the reporter only.
void counter_add_sample(struct counter *counter, int64_t ns, uint32_t weight);

void counters_forget(void);
