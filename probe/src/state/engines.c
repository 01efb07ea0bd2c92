#include "state/engines.h"

#include <string.h>

#include "base/locks.h"
#include "state/journal.h"

struct engine engines[MAX_ENGINES];
_Atomic uint32_t engine_count;
THREAD_LOCAL struct execution current_execution;

uint32_t engine_number(int64_t id) {
  pthread_mutex_lock(&shared_lock);
  uint32_t i = 0;
  while (i < engine_count && engines[i].id != id) {
    i++;
  }
  if (i >= MAX_ENGINES - 1) {
    i = MAX_ENGINES - 1;
    id = 0;
  }
  if (i == engine_count) {
    engines[i].id = id;
    engine_count++;
  }
  pthread_mutex_unlock(&shared_lock);
  return i + 1;
}

void engine_add_execution(struct execution execution) {
  struct engine *engine = &engines[execution.engine - 1];
  pthread_mutex_lock(&shared_lock);
  struct wire_engine *use = engine->uses[execution.device];
  if (use) {
    use->executions++;
  } else {
    struct wire_engine first = {.engine = engine->id, .device = execution.device, .executions = 1};
    engine->uses[execution.device] = journal_add(FRAME_ENGINE, &first, sizeof first, NULL, 0);
  }
  pthread_mutex_unlock(&shared_lock);
}

void engines_forget(void) {
  for (uint32_t i = 0; i < engine_count; i++) {
    memset(engines[i].uses, 0, sizeof engines[i].uses);
  }
}
