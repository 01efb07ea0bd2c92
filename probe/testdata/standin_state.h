// The state of standin_hip.c, and what each of its calls begins and ends with.
#pragma once
#include "test_hip.h"

#include <pthread.h>

enum {
  INVALID_VALUE = 1,
  NOT_INITIALIZED = 3,
  INVALID_CONFIGURATION = 9,
  NO_DEVICE = 100,
  INVALID_DEVICE = 101,
  INVALID_HANDLE = 400,
  NOT_READY = 600,
  CAPTURE_UNSUPPORTED = 900,
  CAPTURE_INVALIDATED = 901,
  CAPTURE_IMPLICIT = 906,
};

enum {
  DEVICES = 8,
  STREAMS = 64,
  MARKER_NS = 2000,
  LOAD_US = 20000,
  QUEUE_NS = 20000000,
  RELAXED = 2,
};

struct kernel {
  char *name;
  int64_t ns;
  bool loaded;
  int64_t runs;
};

struct stream {
  bool live, capturing, spoiled;
  int device;
  struct graph *captured;
  int64_t busy_until;
  int64_t work_ns;  // all that was ever queued on it
};

struct event {
  int device, resets;
  int64_t at;        // on the host's clock
  int64_t exact_at;  // on a clock that only work and loading move
  struct stream *stream;
};

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct stream streams[STREAMS], null_streams[DEVICES];
static char addresses[DEVICES][16];
static int release, device_count, captures, resets[DEVICES];
static bool exact, torn_down, forked;
static int64_t busy_ns, loading_ns;
static _Thread_local int last_error, current, capture_mode;
static _Thread_local struct stream own_streams[DEVICES];

static int64_t now(void) {
  return clock_ns(CLOCK_MONOTONIC);
}

static void tear_down(void) {
  torn_down = true;
}

static void in_child(void) {
  forked = true;
  lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

static void initialize(void) {
  release = atoi(getenv("STANDIN_RELEASE") ?: "6");
  char *list = strdupa(getenv("STANDIN_DEVICES") ?: "0000:0a:00.0,0000:0b:00.0");
  while (list && device_count < DEVICES) {
    char *address = strsep(&list, ",");
    if (!*address) {
      break;
    }
    snprintf(addresses[device_count], sizeof addresses[0], "%s", address);
    device_count++;
  }
  exact = getenv("STANDIN_EXACT") != NULL;
  atexit(tear_down);
  pthread_atfork(NULL, NULL, in_child);
}

static int leave(int status) {
  if (release < 7 || (status && status != NOT_READY)) {
    last_error = status;
  }
  pthread_mutex_unlock(&lock);
  return status;
}

#define ENTER                      \
  pthread_mutex_lock(&lock);       \
  if (!release)                    \
    initialize();                  \
  CHECK(!torn_down);               \
  if (forked)                      \
    return leave(NOT_INITIALIZED); \
  if (!device_count)               \
  return leave(NO_DEVICE)
#define REFUSE(condition, status) \
  if (condition)                  \
  return leave(status)

static struct stream *find(void *handle) {
  if ((uintptr_t)handle > 2) {
    return ((struct stream *)handle)->live ? handle : NULL;
  }
  struct stream *s = handle == (void *)2 ? &own_streams[current] : &null_streams[current];
  s->device = current;
  return s;
}

static void spoil_captures(void) {
  for (int i = 0; i < STREAMS; i++) {
    streams[i].spoiled |= streams[i].capturing;
  }
}

static int64_t enqueue(struct stream *s, int64_t ns) {
  int64_t earliest = ns ? now() : 0;
  if (s->busy_until < earliest) {
    s->busy_until = earliest;
  }
  s->busy_until += ns;
  s->work_ns += ns;
  return s->busy_until;
}
