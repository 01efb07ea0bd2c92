// A session is the probe's life in one process image, from the start of a
// runtime to exit or exec. This file holds its thread, the reporter.
#include "probe.h"

#include <linux/futex.h>
#include <linux/random.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define REPORT_EVERY SECOND
#define LAST_KERNELS_WAIT (50 * MILLISECOND)
#define FLUSH_WAIT SECOND  // the longest that a silent collector delays an exit

pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER, runtime_lock = PTHREAD_MUTEX_INITIALIZER;
_Atomic bool runtimes_gone;
int64_t session_id;

static _Atomic pid_t owner;  // 0 until the session starts; a child of vfork sees its parent here
static _Atomic bool reporting, exiting, gave_up;
static _Atomic uint32_t flushes_asked, flushes_done;

static int64_t read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * SECOND + now.tv_nsec;
}

int64_t steady_ns(void) { return read_clock(CLOCK_MONOTONIC); }
int64_t wall_ns(void) { return read_clock(CLOCK_REALTIME); }

// Futexes, as _exit and exec may be called from a signal handler.
static void wait_while(_Atomic uint32_t *word, uint32_t value, int64_t ns) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &(struct timespec){ns / SECOND, ns % SECOND}, NULL, 0);
}

static void wake(_Atomic uint32_t *word) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0); }

static void nap(void) { nanosleep(&(struct timespec){0, MILLISECOND}, NULL); }

static void poll_runtimes(void) {
  pthread_mutex_lock(&runtime_lock);
  timings_poll();
  pthread_mutex_unlock(&runtime_lock);
}

// flush sends everything, and waits until the collector has saved it.
static void flush(uint32_t number) {
  int64_t began = steady_ns();
  report_connect();
  for (poll_runtimes(); timings_in_flight && !runtimes_gone && steady_ns() - began < LAST_KERNELS_WAIT; poll_runtimes()) nap();
  bool again = runtimes_gone && collector.ack.sync, changed = false, asked = false;
  if (exiting) runtimes_gone = true;
  while (collector.up && collector.ack.sync != number && steady_ns() - began < FLUSH_WAIT) {
    if (!asked && report_totals(&changed)) {
      if (again && !changed) return;
      asked = report_status(number);
    }
    link_pump();
    nap();
  }
}

static void *reporter(void *unused) {
  pthread_setname_np(pthread_self(), "gpuledger");
  for (int64_t due = 0;;) {
    uint32_t asked = flushes_asked;
    if (asked != flushes_done) {
      flush(asked);
      flushes_done = asked;
      wake(&flushes_done);
    }
    bool report = steady_ns() >= due, busy = timings_in_flight || settings.all;
    if (report) report_connect();
    poll_runtimes();
    if (report) {
      sampling_review();
      report_regularly();
      due = steady_ns() + REPORT_EVERY;
    }
    bool backlog = link_pump();
    wait_while(&flushes_asked, asked, (backlog ? 1 : busy ? 10 : 100) * MILLISECOND);
  }
  return unused;
}

// session_settle gives the reporter a moment to read the events of launches that have finished.
void session_settle(void) {
  for (int64_t began = steady_ns(); reporting && timings_in_flight && steady_ns() - began < LAST_KERNELS_WAIT; nap()) wake(&flushes_asked);
}

void session_flush(void) {
  if (!reporting || gave_up || owner != getpid()) return;
  uint32_t number = ++flushes_asked, done;
  wake(&flushes_asked);
  int64_t deadline = steady_ns() + FLUSH_WAIT;
  for (int64_t left; (done = flushes_done) < number && (left = deadline - steady_ns()) > 0;) wait_while(&flushes_done, done, left);
  gave_up = steady_ns() >= deadline;  // so that several exit handlers do not each wait
}

// Also a destructor, for launches that later exit handlers make.
__attribute__((destructor)) static void at_exit(void) {
  exiting = true;
  session_flush();
  runtimes_gone = true;
}

// Handlers run last first, so one registered now runs before the teardown of what the runtime has set up so far.
void session_flush_at_exit(void) { atexit(at_exit); }

static void in_child(void) {
  shared_lock = runtime_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  if (!owner) return;
  owner = reporting = gave_up = flushes_asked = flushes_done = 0;
  cache_invalidate();
  counters_forget();
  hipdnn_forget();
  link_forget();
  sampling_forget();
  streams_forget();
  timings_forget();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, in_child); }

void session_start(void) {
  if (owner) return;
  settings_read();
  pid_t nobody = 0;
  if (!atomic_compare_exchange_strong(&owner, &nobody, getpid())) return;
  if (syscall(SYS_getrandom, &session_id, sizeof session_id, GRND_NONBLOCK) < 0) session_id = wall_ns();
  session_flush_at_exit();

  sigset_t every, before;  // the job's signals are for the job's threads
  sigfillset(&every);
  pthread_sigmask(SIG_SETMASK, &every, &before);
  pthread_t thread;
  reporting = !pthread_create(&thread, NULL, reporter, NULL) && !pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}
