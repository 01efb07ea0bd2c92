// The scenarios of job.c that are about the process: it forks, execs, exits, takes signals or closes descriptors.
#pragma once
#include "job_steps.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

static void reap(pid_t child) {
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void forks(void) {
  pid_t child = fork();
  if (!child) {
    launch(KERNEL("early child"), NULL, 3);
    _exit(0);
  }
  reap(child);
  void *k = KERNEL("parent");
  for (int i = 0; i < 20; i++) {
    launch(k, NULL, 5);
    child = fork();
    if (!child) {
      exit(hipLaunchKernel(k, GRID, BLOCK, NULL, 0, NULL) != 3);
    }
    reap(child);
    child = vfork();
    if (!child) {
      execlp("true", "true", NULL);
      _exit(1);
    }
    reap(child);
  }
}

// As multiprocessing.Pool does, it ends its workers by SIGTERM the moment that their work is done.
static void pool(void) {
  for (int i = 0; i < 4; i++) {
    pid_t child = fork();
    if (!child) {
      void *k = KERNEL("work"), *s = new_stream(0), *graph, *exec;
      launch(k, NULL, 48);
      OK(hipdnnBackendExecute(NULL, standin_plan(6, k), NULL));
      OK(hipStreamBeginCapture(s, 0));
      launch(k, s, 3);
      OK(hipStreamEndCapture(s, &graph));
      OK(hipGraphInstantiateWithFlags(&exec, graph, 0));
      OK(hipGraphLaunch(exec, s));
      raise(i % 2 ? SIGTERM : SIGKILL);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
  }
}

static void execs(void) {
  launch(KERNEL("before exec"), NULL, 7);
  CHECK(execl("/nonexistent", "job", NULL) == -1);
  launch(KERNEL("before exec"), NULL, 1);
  execle("/proc/self/exe", "job", "steady", NULL, environ);
  abort();
}

static void late(void) {
  launch(KERNEL("in an exit handler"), HIP_PER_THREAD, 2);
}

static void exits_busy(void) {
  OK(hipInit(0));
  atexit(late);
  launch(test_kernel("unfinished", 3600000000000), NULL, 1);
  exit(7);
}

static void *outlive_main(void *unused) {
  usleep(1500000);  // the reporter looks for the job's threads once a second
  steady();
  return unused;
}

static void check_signal_mask(void) {
  sigset_t blocked;
  CHECK(!pthread_sigmask(SIG_BLOCK, NULL, &blocked) && !sigismember(&blocked, SIGTERM));
}

static void main_ends_first(void) {
  pthread_t other;
  steady();
  atexit(late);
  atexit(check_signal_mask);
  OK(pthread_create(&other, NULL, outlive_main, NULL));
  pthread_exit(NULL);
}

static void leave(int signal) {
  _exit(signal);
}

// The job takes its signals itself: one that it blocks stays pending, and a handler may leave at once.
static void signals(void) {
  steady();
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  sigprocmask(SIG_BLOCK, &set, NULL);
  kill(getpid(), SIGUSR1);
  usleep(20000);
  CHECK(sigwaitinfo(&set, NULL) == SIGUSR1);
  signal(SIGTERM, leave);
  pause_for_test();
  for (;;) {
    pause();
  }
}

// The job closes the probe's socket and gets its number for a file.
static void closes(void) {
  steady();
  pause_for_test();
  for (int fd = 3; fd < 64; fd++) {
    close(fd);
  }
  FILE *file = tmpfile();
  steady();
  usleep(250000);
  struct stat info;
  CHECK(!fstat(fileno(file), &info) && !info.st_size);
}
