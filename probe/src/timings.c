// Launches that are being timed: from the job's threads, to the reporter, and back to a pool.
#include "probe.h"

enum { MAX_TIMINGS = 32768, MAX_STALLED = 64 };

_Atomic int64_t lost_timings, timings_in_flight;

static _Atomic int allocated;
static struct timing *pool[MAX_DEVICES];  // under shared_lock; HIP's events belong to a device
static struct timing *submitted;          // under shared_lock; newest first
static struct timing *running;            // under runtime_lock; oldest first

// timing_take returns NULL, and counts the loss, if too many launches are in flight.
struct timing *timing_take(struct counter *counter, uint32_t weight) {
  if (runtimes_gone) return NULL;
  pthread_mutex_lock(&shared_lock);
  struct timing *timing = pool[counter->device];
  if (timing) pool[counter->device] = timing->next;
  pthread_mutex_unlock(&shared_lock);
  if (!timing && allocated < MAX_TIMINGS && (timing = calloc(1, sizeof *timing))) allocated++;
  if (!timing) {
    lost_timings++;
    return NULL;
  }
  timing->counter = counter;
  timing->weight = weight;
  timing->launch = (struct wire_launch){.counter = counter->id, .submit_ns = -1};
  return timing;
}

static void push(struct timing **list, struct timing *timing) {
  pthread_mutex_lock(&shared_lock);
  timing->next = *list;
  *list = timing;
  pthread_mutex_unlock(&shared_lock);
}

void timing_submit(struct timing *timing) {
  timings_in_flight++;
  push(&submitted, timing);
}

void timing_return(struct timing *timing) { push(&pool[timing->counter->device], timing); }

static void take_submitted(void) {
  pthread_mutex_lock(&shared_lock);
  struct timing *newest = submitted, *oldest = NULL, **end = &running;
  submitted = NULL;
  pthread_mutex_unlock(&shared_lock);
  while (newest) {
    struct timing *timing = newest;
    newest = timing->next;
    timing->next = oldest;
    oldest = timing;
  }
  while (*end) end = &(*end)->next;
  *end = oldest;
}

void timings_poll(void) {
  take_submitted();
  hip_list_devices();
  // Once a launch is still running, those behind it on its stream need not be asked.
  uint64_t stalled[MAX_STALLED];
  int stalled_count = 0;
  for (struct timing **at = &running, *t; (t = *at) && !runtimes_gone;) {
    uint32_t device = t->counter->device;
    uint64_t stream = t->launch.stream * MAX_DEVICES + device;
    int i = 0;
    while (i < stalled_count && stalled[i] != stream) i++;
    enum outcome outcome = i < stalled_count ? RUNNING : device < FIRST_OPENCL_DEVICE ? hip_read(t) : opencl_read(t);
    if (outcome == RUNNING) {
      if (i == stalled_count && i < MAX_STALLED) stalled[stalled_count++] = stream;
      at = &t->next;
      continue;
    }
    if (outcome == FINISHED) {
      counter_add_sample(t->counter, t->launch.duration_ns, t->weight);
      if (sampling_keep(device)) report_launch(t);
    } else {
      lost_timings++;
    }
    *at = t->next;
    timings_in_flight--;
    timing_return(t);
  }
}

// timings_abandon forgets a device's events, which its reset is about to invalidate. It needs runtime_lock.
void timings_abandon(uint32_t device) {
  take_submitted();
  for (struct timing **at = &running, *t; (t = *at);) {
    if (t->counter->device != device) {
      at = &t->next;
      continue;
    }
    *at = t->next;
    lost_timings++;
    timings_in_flight--;
    timing_return(t);
  }
  pthread_mutex_lock(&shared_lock);
  for (struct timing *t = pool[device]; t; t = t->next) t->start = t->stop = NULL;
  pthread_mutex_unlock(&shared_lock);
  hip_drop_anchor(device);
}

void timings_forget(void) {
  memset(pool, 0, sizeof pool);
  submitted = running = NULL;
  lost_timings = timings_in_flight = allocated = 0;
  for (uint32_t device = 0; device < FIRST_OPENCL_DEVICE; device++) hip_drop_anchor(device);
}
