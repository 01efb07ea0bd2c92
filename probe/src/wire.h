// What the probe writes to the collector's socket, in the machine's byte order.
// internal/bus/probewire reads it. No struct here has padding.
#pragma once
#include <stdint.h>

enum {
  WIRE_VERSION = 1,
  MAX_FRAME = 256 << 10,
  MAX_DEVICES = 256,
  MAX_COUNTERS = 8192,
  MAX_NAME = 16 << 10,
  MAX_BUCKETS = 256,  // of one counter
  MAX_MASKS = 1024,
  MAX_MASK_WORDS = 32,
  MAX_ENGINES = 64,
  NO_DEVICE = MAX_DEVICES,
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
  FRAME_STATUS,  // ends a report: every total has now been sent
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

struct wire_total {
  int64_t id, calls, timed, total_ns;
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
};

struct wire_mask {
  uint32_t number, device;
  uint64_t stream;  // 0 if the call failed
};

struct wire_engine {
  int64_t engine, device, executions;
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
