// hipDNN's engines, and the one that each thread is executing. An engine's number is 1 + its index in `engines`, so
// that 0 can mean none.
#pragma once
#include <stdint.h>

#include "base/macros.h"
#include "wire.h"

struct engine {
  int64_t id;                                       // hipDNN's
  struct wire_engine *_Atomic uses[NO_DEVICE + 1];  // by device, in the journal; NULL until the first execution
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

// engine_add_execution counts one that succeeded.
void engine_add_execution(struct execution execution);

void engines_forget(void);
