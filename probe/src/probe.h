// The probe counts every kernel launch of the process it is preloaded into, and times a sample.
//
// The job's threads count launches and record events. One thread of the probe's own, the
// reporter, reads the events and does all input and output, so the job never waits for either.
// A function named *_forget drops what a forked child inherited, without calling a runtime.
#pragma once
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "symbols.h"
#include "wire.h"

#define EXPORT __attribute__((visibility("default")))
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MILLISECOND 1000000LL
#define SECOND 1000000000LL

// ---- settings.c

extern struct settings {
  char socket[108];
  bool all;
  double budget;  // the share of the job's time that timing may cost
  double keep;    // launches kept one by one, a second and device
} settings;
void settings_read(void);

// ---- session.c

// Guards what the job's threads and the reporter share. Never held across a call into a runtime or a socket.
extern pthread_mutex_t shared_lock;
// Held by the reporter while it calls a runtime.
extern pthread_mutex_t runtime_lock;
extern _Atomic bool runtimes_gone;  // the process is exiting, and its runtimes may be torn down
extern int64_t session_id;
int64_t steady_ns(void);
int64_t wall_ns(void);
void session_start(void);
void session_flush_at_exit(void);
void session_settle(void);
void session_flush(void);

// ---- runtimes.c

enum { FIRST_OPENCL_DEVICE = MAX_DEVICES / 2 };  // a HIP device's index is its ordinal
extern struct device {
  _Atomic bool described;
  struct wire_device description;
} devices[MAX_DEVICES];
extern struct runtime {
  _Atomic bool seen, captured, started;
  _Atomic int listed;  // 1 + the length of its list of devices; 0 until it was asked
  char *environment;   // NULL if it was too large
  size_t environment_size;
} runtimes[APIS];
bool runtime_starting(enum api api);
void runtime_started(enum api api);
struct wire_device unknown_device(enum api api, uint32_t index);

// ---- counters.c

struct bucket {
  int bucket;
  double weight;
};

// One kernel on one device under one engine.
struct counter {
  _Atomic uint64_t calls;
  _Atomic uint32_t period;  // one launch in this many is timed, at random
  uint32_t id, device, engine;
  struct {
    int64_t since;
    uint64_t calls;
    uint32_t chosen;
  } window;                 // since the period was last set; under shared_lock
  _Atomic int64_t mean_ns;  // 0 until a launch was timed
  // The rest is the reporter's.
  uint64_t timed, seen_calls, reported_calls, reported_timed;
  double weight, weighted_ns;
  struct bucket *buckets;
  int bucket_count;
  char name[];
};
extern struct counter *counters[MAX_COUNTERS];
extern _Atomic uint32_t counter_count;
struct counter *counter_named(const char *name, uint32_t device, uint32_t engine);
void counter_add_sample(struct counter *counter, int64_t ns, uint32_t weight);
void counters_forget(void);

// ---- cache.c: what each thread remembers about the runtimes' handles

#define STREAM_TAG UINT32_MAX
#define KERNEL_TAG(device, engine) ((device) | (engine) << 16)
uint64_t cache_find(const void *handle, uint32_t tag);  // 0 if absent
void cache_store(const void *handle, uint32_t tag, uint64_t value);
void cache_invalidate(void);  // before a handle is freed, as its address can be reused

// ---- streams.c

struct stream {
  uint32_t device, number;  // 0 is the default stream; the others count up from 1
};
struct mask {
  struct wire_mask head;
  uint32_t words[MAX_MASK_WORDS], word_count;
};
extern struct mask masks[MAX_MASKS];
extern _Atomic uint32_t mask_count;
extern _Atomic int64_t dropped_masks;
bool stream_find(void *handle, struct stream *stream, int (*device_of)(void *handle));
uint32_t stream_of_thread(void);
void stream_destroyed(void *handle);
void stream_add_mask(uint32_t device, uint32_t number, const uint32_t *words, uint32_t word_count);
void streams_forget(void);

// ---- sampling.c

uint32_t sampling_choose(struct counter *counter);  // the launch's weight, or 0 to leave it untimed
bool sampling_keep(uint32_t device);
void sampling_review(void);
void sampling_forget(void);

// ---- timings.c

// A launch that is being timed.
struct timing {
  struct timing *next;
  struct counter *counter;
  uint32_t weight;
  void *start, *stop;  // HIP's events stay with it for reuse; OpenCL has only `stop`
  int64_t called_ns;   // the wall clock just before the launch
  int64_t call_ns;     // how long HIP's launch call took
  struct wire_launch launch;
};
enum outcome { RUNNING, FINISHED, FAILED };
extern _Atomic int64_t lost_timings, timings_in_flight;
struct timing *timing_take(struct counter *counter, uint32_t weight);
void timing_submit(struct timing *timing);
void timing_return(struct timing *timing);
void timings_poll(void);
void timings_abandon(uint32_t device);
void timings_forget(void);

// ---- hip_*.c

#define HIP_LEGACY_STREAM ((void *)1)
#define HIP_PER_THREAD_STREAM ((void *)2)
struct launch {
  enum { HOST_FUNCTION, MODULE_FUNCTION, GRAPH } kind;
  bool grid_in_work_items;
  const void *function;
  dim3 grid, block;
  void *stream;
  struct counter *counter;  // NULL if it is not to be counted
  struct timing *timing;
};
extern _Atomic int hip_captures;  // in progress, in any thread
void hip_begin(struct launch *launch);
void hip_end(struct launch *launch, int status);
enum outcome hip_read(struct timing *timing);
void hip_drop_anchor(uint32_t device);
void hip_list_devices(void);

// ---- hipdnn.c

extern THREAD_LOCAL struct execution {
  uint32_t engine;  // 1 + its index in `engines`; 0 outside hipdnnBackendExecute
  uint32_t device;  // of the latest launch
} execution;
extern struct engine {
  int64_t id;
  _Atomic int64_t executions[MAX_DEVICES + 1];
} engines[MAX_ENGINES];
extern _Atomic uint32_t engine_count;
void hipdnn_forget(void);

// ---- opencl_*.c

int opencl_device(void *handle);  // its index, or -1
enum outcome opencl_read(struct timing *timing);

// ---- report.c and link.c, for the reporter only

void report_connect(void);
void report_regularly(void);
void report_launch(struct timing *timing);
bool report_totals(bool *changed);
bool report_status(uint32_t sync);

extern struct link {
  bool up;
  uint64_t launches;  // written to this connection
  int64_t dropped_launches;
  struct wire_ack ack;
} collector;
bool link_open(void);
bool link_write(enum frame frame, const void *head, size_t head_size, const void *tail, size_t tail_size);
bool link_pump(void);  // tells whether the collector is working off a backlog
void link_forget(void);
