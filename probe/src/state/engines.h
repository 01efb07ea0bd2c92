// hipDNN's engines, and the one that each thread is executing. An engine's number is 1 + its index in `engines`, so
// that 0 can mean none.
#pragma once
#include <stdint.h>

#include "base/macros.h"
#include "wire.h"

struct engine {
  int64_t id;                                 // hipDNN's
  _Atomic int64_t executions[NO_DEVICE + 1];  // by device
};
extern struct engine engines[MAX_ENGINES];
extern _Atomic uint32_t engine_count;

struct execution {
  uint32_t engine;  // its number; 0 outside hipdnnBackendExecute
  uint32_t device;  // of the latest launch
};
extern THREAD_LOCAL struct execution current_execution;

// engine_number finds or adds an engine. Those that find no room share the last number, with an id of 0.
uint32_t engine_number(int64_t id);

void engines_forget(void);
