// What the reporter tells the collector. Everything but the launches is cumulative,
// and is sent anew on each connection, so a collector that restarts misses nothing.
#include "probe.h"

#define LONGEST_PAUSE (9 * SECOND)  // it is checked once a second

// What this connection has been told.
static struct told {
  bool devices[MAX_DEVICES];
  int runtimes[APIS];  // 1 + the runtime's `listed` at the time
  uint32_t counters, masks;
  int64_t executions[MAX_ENGINES];
  int64_t since, totals_due;
} told;

void report_connect(void) {
  link_pump();  // notices a collector that has gone
  if (collector.up || !link_open()) return;
  told = (struct told){.since = steady_ns()};
  struct wire_hello hello = {WIRE_VERSION, settings.all, session_id};
  link_write(FRAME_HELLO, &hello, sizeof hello, NULL, 0);
}

// Each of these returns false if there was no room, and goes on from there next time.

static bool report_runtimes(void) {
  int listed[APIS] = {runtimes[API_HIP].listed, runtimes[API_OPENCL].listed};  // first, so that their devices are described
  if (runtimes[API_HIP].started && !listed[API_HIP] && !runtimes_gone) return false;
  for (int i = 0; i < MAX_DEVICES; i++)
    if (devices[i].described && !told.devices[i] &&
        !(told.devices[i] = link_write(FRAME_DEVICE, &devices[i].description, sizeof devices[i].description, NULL, 0)))
      return false;
  for (int api = 0; api < APIS; api++) {
    struct runtime *runtime = &runtimes[api];
    if (!runtime->started || !runtime->captured || told.runtimes[api] == 1 + listed[api]) continue;
    struct wire_runtime head = {api, listed[api] - 1, runtime->environment != NULL};
    if (!link_write(FRAME_RUNTIME, &head, sizeof head, runtime->environment, runtime->environment_size)) return false;
    told.runtimes[api] = 1 + listed[api];
  }
  return true;
}

static bool report_counters(uint32_t count) {
  for (; told.counters < count; told.counters++) {
    struct counter *c = counters[told.counters];
    struct wire_counter head = {c->id, c->device, c->engine != 0, c->engine ? engines[c->engine - 1].id : 0};
    if (!link_write(FRAME_COUNTER, &head, sizeof head, c->name, strlen(c->name))) return false;
    c->reported_calls = c->reported_timed = 0;
  }
  return true;
}

// The calls are known exactly, so the sample only has to give their mean.
static bool report_total(struct counter *c, bool *changed) {
  uint64_t calls = c->calls;
  if (calls == c->reported_calls && c->timed == c->reported_timed) return true;
  double scale = c->timed ? calls / c->weight : 0;
  struct wire_total head = {c->id, calls, c->timed, c->weighted_ns * scale + 0.5};
  struct wire_bucket buckets[MAX_BUCKETS];
  for (int i = 0; i < c->bucket_count; i++) buckets[i] = (struct wire_bucket){c->buckets[i].bucket, c->buckets[i].weight * scale};
  if (!link_write(FRAME_TOTAL, &head, sizeof head, buckets, c->bucket_count * sizeof *buckets)) return false;
  c->reported_calls = calls, c->reported_timed = c->timed;
  return *changed = true;
}

static bool report_engine(uint32_t i) {
  int64_t all = 0;
  for (int device = 0; device <= NO_DEVICE; device++) all += engines[i].executions[device];
  for (int device = 0; device <= NO_DEVICE && all != told.executions[i]; device++) {
    struct wire_engine use = {engines[i].id, device, engines[i].executions[device]};
    if (use.executions && !link_write(FRAME_ENGINE, &use, sizeof use, NULL, 0)) return false;
  }
  told.executions[i] = all;
  return true;
}

static bool report_observations(void) {
  uint32_t counter_end = counter_count, mask_end = mask_count;  // first, so that their devices are known
  if (!collector.up || !report_runtimes() || !report_counters(counter_end)) return false;
  for (; told.masks < mask_end; told.masks++) {
    struct mask *mask = &masks[told.masks];
    if (!link_write(FRAME_MASK, &mask->head, sizeof mask->head, mask->words, mask->word_count * sizeof *mask->words)) return false;
  }
  return true;
}

bool report_totals(bool *changed) {
  if (!report_observations()) return false;
  for (uint32_t i = 0; i < told.counters; i++)
    if (!report_total(counters[i], changed)) return false;
  for (uint32_t i = 0; i < engine_count; i++)
    if (!report_engine(i)) return false;
  return true;
}

bool report_status(uint32_t sync) {
  struct wire_status status = {lost_timings + (sync ? timings_in_flight : 0), collector.dropped_launches, dropped_masks, sync, 0};
  return link_write(FRAME_STATUS, &status, sizeof status, NULL, 0);
}

// Totals are most of the collector's work, and before exit they matter only if the process is killed.
// So they pause for a tenth of the connection's age.
void report_regularly(void) {
  int64_t now = steady_ns(), pause = (now - told.since) / 10;
  bool changed;
  if (now < told.totals_due) report_observations();
  else if (report_totals(&changed) && !runtimes_gone && report_status(0)) told.totals_due = now + (pause < LONGEST_PAUSE ? pause : LONGEST_PAUSE);
}

void report_launch(struct timing *timing) {
  uint32_t id = timing->counter->id;
  bool introduced = id < told.counters || (report_runtimes() && report_counters(id + 1));
  if (introduced && link_write(FRAME_LAUNCH, &timing->launch, sizeof timing->launch, NULL, 0)) collector.launches++;
  else collector.dropped_launches++;
}
