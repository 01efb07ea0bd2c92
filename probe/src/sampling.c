// Decides which launches are timed. Each is timed with a probability that is fixed before it runs,
// and weighs the inverse of that, so totals are unbiased however the probabilities move.
//
// Half the budget is shared equally among the active kernels, so that rare ones are always timed.
// The other half follows GPU time, so that long ones are.
#include "probe.h"

enum {
  TIMING_COST_NS = 12000,  // what timing a launch is taken to cost the job; docs/probe.md has measurements
  WINDOW = 8,             // timed launches between two changes of a period
  MAX_PERIOD = 1 << 24,
  KEEP_BURST_SECONDS = 10,
};

static _Atomic uint32_t idle_counters;
static int64_t kept_until[MAX_DEVICES];

static uint32_t draw(void) {
  static THREAD_LOCAL uint64_t state;
  if (!state) state = steady_ns() ^ (uintptr_t)&state;
  uint64_t z = state += 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  return (z ^ z >> 27) * 0x94d049bb133111eb >> 32;
}

// The time in which half the budget pays for one timed launch.
static double half_budget_ns(void) { return TIMING_COST_NS / (settings.budget / 2); }

static double fair_gap_ns(void) {
  uint32_t active = counter_count - idle_counters;
  return half_budget_ns() * (active ? active : 1);
}

// Until a kernel's duration is known its period at most doubles: a burst of launches may run for long.
static void retune(struct counter *c, int64_t now) {
  uint64_t calls = c->calls;
  double period = c->period, wanted = (calls - c->window.calls) * fair_gap_ns() / (now - c->window.since + 1);
  if (wanted < period / 2) wanted = period / 2;
  double most = c->mean_ns ? half_budget_ns() / c->mean_ns : period * 2;
  if (wanted > most) wanted = most;
  c->period = wanted < 1 ? 1 : wanted > MAX_PERIOD ? MAX_PERIOD : (uint32_t)(wanted + 0.49);
  c->window.since = now, c->window.calls = calls, c->window.chosen = 0;
}

uint32_t sampling_choose(struct counter *c) {
  if (settings.all) return 1;
  uint32_t period = c->period;
  if ((uint64_t)draw() * period >> 32) return 0;
  pthread_mutex_lock(&shared_lock);
  if (++c->window.chosen >= WINDOW) retune(c, steady_ns());
  pthread_mutex_unlock(&shared_lock);
  return period;
}

// sampling_review runs every second. It lowers the period of kernels that have become rare.
void sampling_review(void) {
  uint32_t idle = 0, count = counter_count;
  int64_t now = steady_ns();
  for (uint32_t i = 0; i < count; i++) {
    struct counter *c = counters[i];
    uint64_t calls = c->calls;
    idle += calls == c->seen_calls;
    c->seen_calls = calls;
    pthread_mutex_lock(&shared_lock);
    if (now - c->window.since > WINDOW * fair_gap_ns()) retune(c, now);
    pthread_mutex_unlock(&shared_lock);
  }
  idle_counters = idle;
}

// sampling_keep tells whether a timed launch is also sent one by one.
bool sampling_keep(uint32_t device) {
  if (settings.all || !settings.keep) return settings.all;
  int64_t now = steady_ns(), *until = &kept_until[device];
  if (*until < now) *until = now;
  if (*until + SECOND / settings.keep > now + KEEP_BURST_SECONDS * SECOND) return false;
  *until += SECOND / settings.keep;
  return true;
}

void sampling_forget(void) {
  idle_counters = 0;
  memset(kept_until, 0, sizeof kept_until);
}
