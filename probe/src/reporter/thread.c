#include "reporter/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/locks.h"
#include "base/macros.h"
#include "base/settings.h"
#include "reporter/connection.h"
#include "reporter/report.h"
#include "reporter/running.h"
#include "state/runtimes.h"
#include "state/sampling.h"
#include "state/timings.h"

#define REPORT_EVERY SECOND
#define LAST_KERNELS_WAIT (50 * MILLISECOND)
#define COLLECTOR_WAIT SECOND  // the longest that a silent collector delays the first launch, or an exit

static int64_t session;
static sigset_t jobs_signal_mask;
static _Atomic bool started;
static _Atomic bool stood_down;  // the reporter outlived the job's threads, and returned
static _Atomic bool exiting;
static _Atomic bool flush_timed_out;  // so that several exit handlers do not each wait

// Flushes are numbered. The reporter sleeps on the first of these, and a job's thread on the second.
static _Atomic uint32_t flushes_asked;
static _Atomic uint32_t flushes_done;

// This becomes 1 when the collector has opened the journal, or is not worth waiting for.
static _Atomic uint32_t introduced;

// Waiting uses futexes, as _exit and exec may be called from a signal handler.
static void wait_while_equal(_Atomic uint32_t *word, uint32_t value, int64_t ns) {
  struct timespec timeout = {.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &timeout, NULL, 0);
}

static void wake(_Atomic uint32_t *word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

static void sleep_a_millisecond(void) {
  struct timespec time = {.tv_nsec = MILLISECOND};
  nanosleep(&time, NULL);
}

static void poll_runtimes(void) {
  pthread_mutex_lock(&runtime_lock);
  running_poll();
  pthread_mutex_unlock(&runtime_lock);
}

static void poll_last_kernels(int64_t deadline) {
  poll_runtimes();
  while (timings_in_flight && !runtimes_gone && steady_ns() < deadline) {
    sleep_a_millisecond();
    poll_runtimes();
  }
}

// flush sends everything, and waits until the collector has saved it.
static void flush(uint32_t number) {
  int64_t began = steady_ns();
  report_connect(session);
  poll_last_kernels(began + LAST_KERNELS_WAIT);

  // An exit flushes several times. After one was saved, the others matter only if a total has changed.
  bool exit_was_saved = runtimes_gone && connection.ack.sync;
  if (exiting) {
    runtimes_gone = true;
  }

  bool changed = false;
  bool status_sent = false;
  while (connection.up && connection.ack.sync != number && steady_ns() < began + COLLECTOR_WAIT) {
    if (!status_sent && report_totals(&changed)) {
      if (exit_was_saved && !changed) {
        return;
      }
      status_sent = report_status(number);
    }
    connection_exchange();
    sleep_a_millisecond();
  }
}

static int64_t pause_ns(bool backlog, bool timing) {
  if (backlog || !introduced) {
    return MILLISECOND;
  }
  return timing ? 10 * MILLISECOND : 100 * MILLISECOND;
}

// note_introduction gives up on a silent collector too, or the reporter would look for its answer for ever.
static void note_introduction(void) {
  static THREAD_LOCAL int64_t deadline;
  if (introduced) {
    return;
  }
  if (!deadline) {
    deadline = steady_ns() + COLLECTOR_WAIT;
  }
  if (!connection.awaits_answer || steady_ns() >= deadline) {
    introduced = 1;
    wake(&introduced);
  }
}

// is_last_thread opens no file, since the job may count on which descriptors are free.
static bool is_last_thread(void) {
  // The link has no target once the main thread has ended. That thread is still listed, as are . and ..
  char target;
  struct stat threads;
  return readlink("/proc/self/exe", &target, 1) < 0 && errno == ENOENT &&
         syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &threads, 0) == 0 && threads.st_nlink == 4;
}

// run returns only if the job's main thread has called pthread_exit and its other threads have ended.
// The C library then runs the job's exit handlers on this thread.
static void *run(void *unused) {
  prctl(PR_SET_NAME, "gpuledger");
  int64_t report_due_ns = 0;
  for (;;) {
    uint32_t asked = flushes_asked;
    if (asked != flushes_done) {
      flush(asked);
      flushes_done = asked;
      wake(&flushes_done);
    }

    bool report_due = steady_ns() >= report_due_ns;
    if (report_due && is_last_thread()) {
      stood_down = true;
      pthread_sigmask(SIG_SETMASK, &jobs_signal_mask, NULL);
      return unused;
    }

    bool timing = timings_in_flight || settings.all;
    if (report_due) {
      report_connect(session);
    }
    poll_runtimes();
    if (report_due) {
      sampling_review();
      report_regularly();
      report_due_ns = steady_ns() + REPORT_EVERY;
    }

    bool backlog = connection_exchange();
    note_introduction();
    wait_while_equal(&flushes_asked, asked, pause_ns(backlog, timing));
  }
}

void reporter_start(int64_t session_id) {
  session = session_id;

  // The job's signals are for the job's threads, so the new one starts with all of them blocked.
  sigset_t every;
  sigfillset(&every);
  pthread_sigmask(SIG_SETMASK, &every, &jobs_signal_mask);
  pthread_t thread;
  started = pthread_create(&thread, NULL, run, NULL) == 0 && pthread_detach(thread) == 0;
  pthread_sigmask(SIG_SETMASK, &jobs_signal_mask, NULL);
  if (!started) {
    introduced = 1;
  }
}

void reporter_await_collector(void) {
  if (introduced) {
    return;
  }
  int64_t deadline = steady_ns() + COLLECTOR_WAIT;
  for (int64_t left = COLLECTOR_WAIT; !introduced && left > 0; left = deadline - steady_ns()) {
    wait_while_equal(&introduced, 0, left);
  }
  introduced = 1;
}

static void restart_for_exit(void) {
  if (atomic_exchange(&stood_down, false)) {
    reporter_start(session);
  }
}

void reporter_await_launches(void) {
  restart_for_exit();
  int64_t deadline = steady_ns() + LAST_KERNELS_WAIT;
  while (started && timings_in_flight && steady_ns() < deadline) {
    wake(&flushes_asked);
    sleep_a_millisecond();
  }
}

void reporter_flush(void) {
  restart_for_exit();
  if (!started || flush_timed_out) {
    return;
  }
  uint32_t number = ++flushes_asked;
  wake(&flushes_asked);

  int64_t deadline = steady_ns() + COLLECTOR_WAIT;
  for (;;) {
    uint32_t done = flushes_done;
    int64_t left = deadline - steady_ns();
    if (done >= number || left <= 0) {
      break;
    }
    wait_while_equal(&flushes_done, done, left);
  }
  flush_timed_out = steady_ns() >= deadline;
}

void reporter_expect_exit(void) {
  exiting = true;
}

void reporter_forget(void) {
  started = false;
  stood_down = false;
  flush_timed_out = false;
  introduced = 0;
  flushes_asked = 0;
  flushes_done = 0;
}
