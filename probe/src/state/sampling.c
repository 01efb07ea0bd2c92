#include "state/sampling.h"

#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/locks.h"
#include "base/macros.h"
#include "base/settings.h"

enum {
  TIMING_COST_NS = 12000,  // what timing a launch is taken to cost the job; docs/probe.md has measurements
  WINDOW = 8,              // timed launches between two changes of a period
  MAX_PERIOD = 1 << 24,
  KEEP_BURST_SECONDS = 10,
  FIRST_PAIRS = 16,
  PAIR_PERIOD = 8,
};

static _Atomic uint32_t idle_counters;  // those with no call between the last two reviews

static _Atomic uint32_t timed_launches[MAX_DEVICES];

// Each kept launch uses up 1/keep seconds of its device's allowance. This is how far ahead that is used up.
static int64_t allowance_used_until[MAX_DEVICES];

// SplitMix64, with a state for each thread.
static uint32_t random_bits(void) {
  static THREAD_LOCAL uint64_t state;
  if (!state) {
    state = steady_ns() ^ (uintptr_t)&state;
  }
  state += GOLDEN_RATIO_64;
  return hash_mix(state) >> 32;
}

// The time in which half the budget pays for one timed launch.
static double half_budget_ns(void) {
  return TIMING_COST_NS / (settings.budget / 2);
}

// The time between two timed launches of one kernel, if the active kernels share half the budget equally.
static double fair_gap_ns(void) {
  uint32_t active = counter_count - idle_counters;
  return half_budget_ns() * MAX(active, 1);
}

// adjust_period ends a counter's window, and sets the period for the next.
static void adjust_period(struct counter *counter, int64_t now) {
  uint64_t calls = counter->count->calls;
  uint64_t window_calls = calls - counter->window.calls_before;
  int64_t window_ns = now - counter->window.began_ns + 1;
  double period = counter->period;
  int64_t mean_ns = counter->count->mean_ns;

  double fair = window_calls * fair_gap_ns() / window_ns;
  double wanted = MAX(fair, period / 2);

  // Until a kernel's duration is known its period at most doubles, as a burst of launches may run for long.
  double most = mean_ns ? half_budget_ns() / mean_ns : period * 2;
  wanted = MIN(wanted, most);
  wanted = MIN(wanted, MAX_PERIOD);
  wanted = MAX(wanted, 1);

  counter->period = (uint32_t)(wanted + 0.49);
  counter->window.began_ns = now;
  counter->window.calls_before = calls;
  counter->window.chosen = 0;
}

uint32_t sampling_choose(struct counter *counter) {
  if (settings.all) {
    return 1;
  }

  uint32_t period = counter->period;
  uint32_t draw = (uint64_t)random_bits() * period >> 32;  // from 0 to period - 1, without a division
  if (draw != 0) {
    return 0;
  }

  pthread_mutex_lock(&shared_lock);
  counter->window.chosen++;
  if (counter->window.chosen >= WINDOW) {
    adjust_period(counter, steady_ns());
  }
  pthread_mutex_unlock(&shared_lock);
  return period;
}

bool sampling_empty_pair(uint32_t device) {
  uint32_t earlier = timed_launches[device]++;
  return earlier < FIRST_PAIRS || earlier % PAIR_PERIOD == 0;
}

void sampling_review(void) {
  uint32_t idle = 0;
  uint32_t count = counter_count;
  int64_t now = steady_ns();
  for (uint32_t i = 0; i < count; i++) {
    struct counter *counter = counters[i];
    uint64_t calls = counter->count->calls;
    if (calls == counter->reviewed_calls) {
      idle++;
    }
    counter->reviewed_calls = calls;

    pthread_mutex_lock(&shared_lock);
    bool overdue = now - counter->window.began_ns > WINDOW * fair_gap_ns();
    if (overdue) {
      adjust_period(counter, now);
    }
    pthread_mutex_unlock(&shared_lock);
  }
  idle_counters = idle;
}

bool sampling_keep(uint32_t device) {
  if (settings.all) {
    return true;
  }
  if (!settings.keep) {
    return false;
  }

  int64_t now = steady_ns();
  int64_t used_until = MAX(allowance_used_until[device], now) + SECOND / settings.keep;
  if (used_until > now + KEEP_BURST_SECONDS * SECOND) {
    return false;
  }
  allowance_used_until[device] = used_until;
  return true;
}

void sampling_forget(void) {
  idle_counters = 0;
  memset(timed_launches, 0, sizeof timed_launches);
  memset(allowance_used_until, 0, sizeof allowance_used_until);
}
