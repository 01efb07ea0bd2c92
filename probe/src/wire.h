// What the probe writes to the collector's socket, in the machine's byte order.
// internal/bus/probewire reads it. No struct here has padding.
#pragma once
#include <stdint.h>

enum {
  WIRE_VERSION = 2,
  MAX_FRAME = 256 << 10,
  MAX_DEVICES = 256,
  MAX_COUNTERS = 8192,
  MAX_NAME = 16 << 10,
  MAX_BUCKETS = 256,  // of one counter
  MAX_MASKS = 1024,
  MAX_MASK_WORDS = 32,
  MAX_ENGINES = 64,
  NO_DEVICE = MAX_DEVICES,
  MAX_JOURNAL = 20 << 20,
  JOURNAL_ALIGNMENT = 8,
};

enum api { API_HIP, API_OPENCL, APIS };

enum frame {
  FRAME_HELLO = 1,  // opens a connection; all but launches is then sent anew
  FRAME_DEVICE,
  FRAME_RUNTIME,  // follows its devices; the environment follows it, each entry ended by NUL
  FRAME_COUNTER,  // its name follows
  FRAME_TOTAL,    // its buckets follow
  FRAME_LAUNCH,
  FRAME_MASK,  // its words follow
  FRAME_ENGINE,
  FRAME_STATUS,   // ends a report: every total has now been sent
  FRAME_GRAPH,    // a counter that a wire_graph follows, in place of a name
  FRAME_JOURNAL,  // follows the greeting, and is acknowledged
  FRAME_COUNT,    // only in the journal
};

struct wire_header {
  uint32_t size;  // excludes the header
  uint32_t frame;
};

struct wire_hello {
  uint32_t version, all;
  int64_t session;
};

enum property {
  GLOBAL_MEMORY,
  SHARED_PER_BLOCK,
  SHARED_PER_MULTIPROCESSOR,
  WARP_SIZE,
  THREADS_PER_BLOCK,
  BLOCK_X,
  BLOCK_Y,
  BLOCK_Z,
  GRID_X,
  GRID_Y,
  GRID_Z,
  CLOCK_KHZ,
  MULTIPROCESSORS,
  PROPERTIES,
};

// -1 is unknown.
struct wire_device {
  uint32_t index, api;
  int32_t ordinal;  // its place in the list of AMD's runtime
  int32_t pci_domain, pci_bus, pci_device, pci_function;
  int32_t hip_version;
  int64_t properties[PROPERTIES];
  char name[256], arch[256];
};

struct wire_runtime {
  uint32_t api;
  int32_t devices;  // -1 if AMD's runtime was not asked
  uint32_t has_environment;
};

struct wire_counter {
  uint32_t id, device;
  int64_t has_engine, engine;
};

// Only as many members are sent as the graph has, in the order of their counters. Those are sent before it.
struct wire_graph {
  uint64_t sizes;  // a hash of its kernels' grids and blocks
  struct wire_member {
    uint32_t counter, times;
  } members[MAX_COUNTERS];
};

struct wire_total {
  int64_t id, calls, timed, total_ns, correction_ns;
};

struct wire_bucket {
  int32_t bucket;
  float weight;
};

struct wire_launch {
  int64_t start_ns, duration_ns;
  int64_t queued_ns;  // how long before the start it was queued
  int64_t submit_ns;  // how long before the start it was submitted; -1 for HIP
  uint64_t grid[3];   // work-items; 0 if unknown
  uint32_t block[3];
  uint32_t counter;
  uint64_t stream;
  int64_t correction_ns;  // what was taken off the time between HIP's events, to give the duration
};

struct wire_mask {
  uint32_t number, device;
  uint64_t stream;  // 0 if the call failed
};

struct wire_engine {
  int64_t engine, device;
  _Atomic int64_t executions;
};

// The journal is a file in memory, which the collector opens through /proc and reads when the connection has ended.
// It holds the frames of counters, graphs, counts and engines, each padded to JOURNAL_ALIGNMENT, and then zeros.
struct wire_journal {
  int64_t fd;
  uint64_t inode;
};

struct wire_count {
  int64_t id;
  _Atomic int64_t calls, timed;
  _Atomic int64_t mean_ns, mean_correction_ns;  // 0 until a launch was timed
};

struct wire_status {
  int64_t lost_timings, dropped_launches, dropped_masks;
  uint32_t sync;  // if not 0, the process is ending and waits for an acknowledgement with this number
  uint32_t unused;
};

// The only thing the collector writes.
struct wire_ack {
  uint64_t launches;  // how many of this connection it has saved
  uint64_t sync;
};
