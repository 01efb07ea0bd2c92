#include "reporter/report.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/settings.h"
#include "reporter/connection.h"
#include "state/counters.h"
#include "state/engines.h"
#include "state/journal.h"
#include "state/masks.h"
#include "state/runtimes.h"

// The pause is checked once a second, so totals are at most ten seconds apart.
#define LONGEST_PAUSE (9 * SECOND)

// What has been sent on this connection.
struct sent {
  bool devices[MAX_DEVICES];
  int runtimes[APIS];  // 1 + the runtime's `listed` at the time
  uint32_t counters;
  uint32_t masks;
  int64_t executions[MAX_ENGINES];
  int64_t connected_ns;
  int64_t totals_due_ns;
};
static struct sent sent;

void report_connect(int64_t session_id) {
  connection_exchange();  // notices a collector that has gone
  if (connection.up || !connection_open()) {
    return;
  }

  sent = (struct sent){.connected_ns = steady_ns()};
  struct wire_hello hello = {.version = WIRE_VERSION, .all = settings.all, .session = session_id};
  connection_write(FRAME_HELLO, &hello, sizeof hello, NULL, 0);

  struct wire_journal journal;
  if (journal_find(&journal)) {
    connection.awaits_answer = connection_write(FRAME_JOURNAL, &journal, sizeof journal, NULL, 0);
  }
}

// Each send_* function returns false if there was no room, and goes on from there next time.

static bool send_devices(void) {
  for (int i = 0; i < MAX_DEVICES; i++) {
    struct device *device = &devices[i];
    if (!device->described || sent.devices[i]) {
      continue;
    }
    if (!connection_write(FRAME_DEVICE, &device->description, sizeof device->description, NULL, 0)) {
      return false;
    }
    sent.devices[i] = true;
  }
  return true;
}

static bool send_runtime(enum api api, int listed) {
  struct runtime *runtime = &runtimes[api];
  if (!runtime->started || !runtime->environment_copied || sent.runtimes[api] == 1 + listed) {
    return true;
  }

  struct wire_runtime head = {.api = api, .devices = listed - 1, .has_environment = runtime->environment != NULL};
  if (!connection_write(FRAME_RUNTIME, &head, sizeof head, runtime->environment, runtime->environment_size)) {
    return false;
  }
  sent.runtimes[api] = 1 + listed;
  return true;
}

static bool send_runtimes(void) {
  // These are read first, so that every device that they count is described by the time the devices are sent.
  int hip_listed = runtimes[API_HIP].listed;
  int opencl_listed = runtimes[API_OPENCL].listed;

  bool hip_list_is_coming = runtimes[API_HIP].started && !hip_listed && !runtimes_gone;
  if (hip_list_is_coming) {
    return false;
  }
  return send_devices() && send_runtime(API_HIP, hip_listed) && send_runtime(API_OPENCL, opencl_listed);
}

static bool send_counters(uint32_t count) {
  for (; sent.counters < count; sent.counters++) {
    struct counter *counter = counters[sent.counters];
    struct subject subject = counter->subject;
    if (!connection_write(subject.frame, counter->head, sizeof *counter->head, subject.bytes, subject.size)) {
      return false;
    }

    counter->reported_calls = 0;
    counter->reported_timed = 0;
  }
  return true;
}

static bool send_masks(uint32_t count) {
  for (; sent.masks < count; sent.masks++) {
    struct mask *mask = &masks[sent.masks];
    size_t words_size = mask->word_count * sizeof *mask->words;
    if (!connection_write(FRAME_MASK, &mask->head, sizeof mask->head, mask->words, words_size)) {
      return false;
    }
  }
  return true;
}

static bool send_observations(void) {
  // These are read first, so that the devices that they refer to are sent before them.
  uint32_t counters_now = counter_count;
  uint32_t masks_now = mask_count;
  return connection.up && send_runtimes() && send_counters(counters_now) && send_masks(masks_now);
}

static bool send_total(struct counter *counter, bool *changed) {
  uint64_t calls = counter->count->calls;
  uint64_t timed = counter->count->timed;
  if (calls == counter->reported_calls && timed == counter->reported_timed) {
    return true;
  }

  // The calls are known exactly, so the sample only has to give their mean.
  double scale = timed ? calls / counter->weight : 0;
  struct wire_total head = {
      .id = counter->id,
      .calls = calls,
      .timed = timed,
      .total_ns = counter->weighted_ns * scale + 0.5,
      .correction_ns = counter->weighted_correction_ns * scale + 0.5,
  };
  struct histogram histogram = counter->histogram;
  struct wire_bucket buckets[MAX_BUCKETS];
  for (int i = 0; i < histogram.bucket_count; i++) {
    buckets[i].bucket = histogram.buckets[i].number;
    buckets[i].weight = histogram.buckets[i].weight * scale;
  }
  if (!connection_write(FRAME_TOTAL, &head, sizeof head, buckets, histogram.bucket_count * sizeof *buckets)) {
    return false;
  }

  counter->reported_calls = calls;
  counter->reported_timed = timed;
  *changed = true;
  return true;
}

static bool send_engine(uint32_t index) {
  struct engine *engine = &engines[index];
  int64_t executions = 0;
  for (int device = 0; device <= NO_DEVICE; device++) {
    struct wire_engine *use = engine->uses[device];
    executions += use ? use->executions : 0;
  }
  if (executions == sent.executions[index]) {
    return true;
  }

  for (int device = 0; device <= NO_DEVICE; device++) {
    if (!engine->uses[device]) {
      continue;
    }
    struct wire_engine use = {.engine = engine->id, .device = device, .executions = engine->uses[device]->executions};
    if (!connection_write(FRAME_ENGINE, &use, sizeof use, NULL, 0)) {
      return false;
    }
  }
  sent.executions[index] = executions;
  return true;
}

bool report_totals(bool *changed) {
  if (!send_observations()) {
    return false;
  }
  for (uint32_t i = 0; i < sent.counters; i++) {
    if (!send_total(counters[i], changed)) {
      return false;
    }
  }
  for (uint32_t i = 0; i < engine_count; i++) {
    if (!send_engine(i)) {
      return false;
    }
  }
  return true;
}

bool report_status(uint32_t sync) {
  struct wire_status status = {
      .lost_timings = lost_timings,
      .dropped_launches = connection.dropped_launches,
      .dropped_masks = dropped_masks,
      .sync = sync,
  };
  // A process that is ending will not read the launches that are still running.
  if (sync) {
    status.lost_timings += timings_in_flight;
  }
  return connection_write(FRAME_STATUS, &status, sizeof status, NULL, 0);
}

// Totals are most of the collector's work, and it seldom publishes them before the exit.
// So they pause for a tenth of the connection's age.
void report_regularly(void) {
  int64_t now = steady_ns();
  if (now < sent.totals_due_ns) {
    send_observations();
    return;
  }

  bool changed;
  if (!report_totals(&changed) || runtimes_gone || !report_status(0)) {
    return;
  }
  int64_t pause = (now - sent.connected_ns) / 10;
  sent.totals_due_ns = now + MIN(pause, LONGEST_PAUSE);
}

void report_launch(struct timing *timing) {
  // The collector must know a launch's counter, and that counter's device.
  uint32_t id = timing->counter->id;
  bool counter_sent = id < sent.counters || (send_runtimes() && send_counters(id + 1));

  if (counter_sent && connection_write(FRAME_LAUNCH, &timing->launch, sizeof timing->launch, NULL, 0)) {
    connection.launches++;
  } else {
    connection.dropped_launches++;
  }
}
