#include "reporter/session.h"

#include <linux/random.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/locks.h"
#include "base/settings.h"
#include "readers/hip_events.h"
#include "readers/hip_overhead.h"
#include "reporter/connection.h"
#include "reporter/running.h"
#include "reporter/thread.h"
#include "state/cache.h"
#include "state/counters.h"
#include "state/engines.h"
#include "state/graphs.h"
#include "state/histogram.h"
#include "state/journal.h"
#include "state/masks.h"
#include "state/runtimes.h"
#include "state/sampling.h"
#include "state/streams.h"
#include "state/timings.h"

static _Atomic pid_t owner;  // 0 until the session starts; a child of vfork sees its parent here

static int64_t new_session_id(void) {
  int64_t id;
  if (syscall(SYS_getrandom, &id, sizeof id, GRND_NONBLOCK) < 0) {
    return wall_ns();
  }
  return id;
}

void session_start(void) {
  if (owner) {
    return;
  }
  settings_read();
  pid_t nobody = 0;
  if (!atomic_compare_exchange_strong(&owner, &nobody, getpid())) {
    return;
  }

  session_flush_at_exit();
  reporter_start(new_session_id());
}

void session_runtime_started(enum api api) {
  runtimes[api].started = true;
  session_start();
}

void session_flush(void) {
  if (owner && owner == getpid()) {
    reporter_flush();
  }
}

// This is also a destructor, for launches that later exit handlers make.
__attribute__((destructor)) static void at_exit(void) {
  reporter_expect_exit();
  session_flush();
  runtimes_gone = true;
}

void session_flush_at_exit(void) {
  atexit(at_exit);
}

static void in_forked_child(void) {
  locks_forget();
  if (!owner) {
    return;
  }

  owner = 0;
  reporter_forget();
  cache_invalidate();
  connection_forget();
  counters_forget();
  engines_forget();
  graphs_forget();
  hip_events_forget();
  hip_overhead_forget();
  histograms_forget();
  journal_forget();
  masks_forget();
  running_forget();
  sampling_forget();
  streams_forget();
  timings_forget();
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, in_forked_child);
}
