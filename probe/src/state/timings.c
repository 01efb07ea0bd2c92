#include "state/timings.h"

#include <stdlib.h>
#include <string.h>

#include "base/locks.h"
#include "base/memory.h"
#include "state/runtimes.h"

enum { MAX_TIMINGS = 32768 };

_Atomic int64_t lost_timings;
_Atomic int64_t timings_in_flight;

static _Atomic int allocated;
static struct timing *pool[MAX_DEVICES];  // under shared_lock; HIP's events belong to a device
static struct timing *submitted;          // under shared_lock; newest first

static void push(struct timing **list, struct timing *timing) {
  pthread_mutex_lock(&shared_lock);
  timing->next = *list;
  *list = timing;
  pthread_mutex_unlock(&shared_lock);
}

static struct timing *pop(struct timing **list) {
  pthread_mutex_lock(&shared_lock);
  struct timing *timing = *list;
  if (timing) {
    *list = timing->next;
  }
  pthread_mutex_unlock(&shared_lock);
  return timing;
}

static struct timing *allocate(void) {
  if (allocated >= MAX_TIMINGS) {
    return NULL;
  }
  struct timing *timing = memory_take(sizeof *timing);
  if (timing) {
    allocated++;
  }
  return timing;
}

struct timing *timing_take(struct counter *counter, uint32_t weight) {
  if (runtimes_gone) {
    return NULL;
  }

  struct timing *timing = pop(&pool[counter->device]);
  if (!timing) {
    timing = allocate();
  }
  if (!timing) {
    lost_timings++;
    return NULL;
  }

  timing->counter = counter;
  timing->weight = weight;
  timing->launch = (struct wire_launch){.counter = counter->id, .submit_ns = -1};
  return timing;
}

void timing_return(struct timing *timing) {
  push(&pool[timing->counter->device], timing);
}

void timing_submit(struct timing *timing) {
  timings_in_flight++;
  push(&submitted, timing);
}

struct timing *timings_collect(void) {
  pthread_mutex_lock(&shared_lock);
  struct timing *newest_first = submitted;
  submitted = NULL;
  pthread_mutex_unlock(&shared_lock);

  struct timing *oldest_first = NULL;
  while (newest_first) {
    struct timing *timing = newest_first;
    newest_first = timing->next;
    timing->next = oldest_first;
    oldest_first = timing;
  }
  return oldest_first;
}

void timing_retire(struct timing *timing) {
  timings_in_flight--;
  timing_return(timing);
}

void timings_drop_events(uint32_t device) {
  pthread_mutex_lock(&shared_lock);
  for (struct timing *timing = pool[device]; timing; timing = timing->next) {
    timing->start = NULL;
    timing->stop = NULL;
    timing->third = NULL;
  }
  pthread_mutex_unlock(&shared_lock);
}

void timings_forget(void) {
  memset(pool, 0, sizeof pool);
  submitted = NULL;
  allocated = 0;
  timings_in_flight = 0;
  lost_timings = 0;
}
