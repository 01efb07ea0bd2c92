// Counts hipDNN's executions by engine, and labels the launches made inside each.
#include "probe.h"

enum { PLAN_CONFIG = 301, CONFIG_ENGINE = 200, ENGINE_ID = 1001, TYPE_INT64 = 3, TYPE_DESCRIPTOR = 13, PLAN_BITS = 12 };

THREAD_LOCAL struct execution execution;
struct engine engines[MAX_ENGINES];
_Atomic uint32_t engine_count;

// Under shared_lock. Not the threads' caches: descriptors are destroyed too often to invalidate those.
static struct plan {
  void *handle;
  uint32_t engine;
} plans[1 << PLAN_BITS];

static struct plan *slot_of(void *plan) { return &plans[(uintptr_t)plan * 0x9e3779b97f4a7c15 >> (64 - PLAN_BITS)]; }

static bool get(void *descriptor, int name, int type, void *value) {
  int64_t count;
  return descriptor && !real.hipdnnBackendGetAttribute(descriptor, name, type, 1, &count, value);
}

// The id is 0 if the plan does not tell, as one restored from bytes does not.
static int64_t ask_engine(void *plan) {
  if (!real.hipdnnBackendGetAttribute || !real.hipdnnBackendDestroyDescriptor) return 0;
  void *config = NULL, *engine = NULL;
  int64_t id;
  bool told = get(plan, PLAN_CONFIG, TYPE_DESCRIPTOR, &config) && get(config, CONFIG_ENGINE, TYPE_DESCRIPTOR, &engine) &&
              get(engine, ENGINE_ID, TYPE_INT64, &id);
  if (engine) real.hipdnnBackendDestroyDescriptor(engine);
  if (config) real.hipdnnBackendDestroyDescriptor(config);
  return told ? id : 0;
}

static uint32_t engine_of(void *plan) {
  struct plan *slot = slot_of(plan);
  pthread_mutex_lock(&shared_lock);
  uint32_t known = slot->handle == plan ? slot->engine : 0;
  pthread_mutex_unlock(&shared_lock);
  if (known) return known;

  int64_t id = ask_engine(plan);
  pthread_mutex_lock(&shared_lock);
  uint32_t i = 0;
  while (i < engine_count && engines[i].id != id) i++;
  if (i >= MAX_ENGINES - 1) i = MAX_ENGINES - 1, id = 0;  // the last place is for all the rest
  if (i == engine_count) engines[i].id = id, engine_count++;
  *slot = (struct plan){plan, i + 1};
  pthread_mutex_unlock(&shared_lock);
  return i + 1;
}

int hipdnnBackendExecute(void *handle, void *plan, void *variant_pack) {
  if (!BOUND(HIPDNN, hipdnnBackendExecute)) return HIPDNN_NOT_INITIALIZED;
  if (execution.engine) return real.hipdnnBackendExecute(handle, plan, variant_pack);
  session_start();
  execution = (struct execution){engine_of(plan), NO_DEVICE};
  int status = real.hipdnnBackendExecute(handle, plan, variant_pack);
  if (!status) engines[execution.engine - 1].executions[execution.device]++;
  execution.engine = 0;
  return status;
}

int hipdnnBackendDestroyDescriptor(void *descriptor) {
  if (!BOUND(HIPDNN, hipdnnBackendDestroyDescriptor)) return HIPDNN_NOT_INITIALIZED;
  struct plan *slot = slot_of(descriptor);
  pthread_mutex_lock(&shared_lock);
  if (slot->handle == descriptor) *slot = (struct plan){0};
  pthread_mutex_unlock(&shared_lock);
  return real.hipdnnBackendDestroyDescriptor(descriptor);
}

void hipdnn_forget(void) {
  for (uint32_t i = 0; i < engine_count; i++) memset(engines[i].executions, 0, sizeof engines[i].executions);
}
