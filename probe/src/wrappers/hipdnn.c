#include "wrappers/hipdnn.h"

#include "base/hash.h"
#include "base/locks.h"
#include "reporter/session.h"
#include "state/engines.h"

// hipDNN's attributes, and their types.
enum {
  PLAN_CONFIG = 301,
  CONFIG_ENGINE = 200,
  ENGINE_ID = 1001,
  TYPE_INT64 = 3,
  TYPE_DESCRIPTOR = 13,
};

enum { PLAN_BITS = 12 };

// The engines of recent plans, under shared_lock. The threads' caches would not do, as descriptors are destroyed too
// often to invalidate those each time.
struct plan {
  void *handle;
  uint32_t engine;
};
static struct plan plans[1 << PLAN_BITS];

static struct plan *slot_of(void *plan) {
  return &plans[hash_slot((uintptr_t)plan, PLAN_BITS)];
}

static bool get_attribute(void *descriptor, int name, int type, void *value) {
  int64_t count;
  return descriptor && real.hipdnnBackendGetAttribute(descriptor, name, type, 1, &count, value) == 0;
}

// ask_engine_id returns 0 if the plan does not tell, as one restored from bytes does not.
static int64_t ask_engine_id(void *plan) {
  if (!real.hipdnnBackendGetAttribute || !real.hipdnnBackendDestroyDescriptor) {
    return 0;
  }

  void *config = NULL;
  void *engine = NULL;
  int64_t id;
  bool found = get_attribute(plan, PLAN_CONFIG, TYPE_DESCRIPTOR, &config) &&
               get_attribute(config, CONFIG_ENGINE, TYPE_DESCRIPTOR, &engine) &&
               get_attribute(engine, ENGINE_ID, TYPE_INT64, &id);

  if (engine) {
    real.hipdnnBackendDestroyDescriptor(engine);
  }
  if (config) {
    real.hipdnnBackendDestroyDescriptor(config);
  }
  return found ? id : 0;
}

static uint32_t engine_of(void *plan) {
  struct plan *slot = slot_of(plan);
  pthread_mutex_lock(&shared_lock);
  uint32_t engine = slot->handle == plan ? slot->engine : 0;
  pthread_mutex_unlock(&shared_lock);
  if (engine) {
    return engine;
  }

  engine = engine_number(ask_engine_id(plan));
  pthread_mutex_lock(&shared_lock);
  *slot = (struct plan){plan, engine};
  pthread_mutex_unlock(&shared_lock);
  return engine;
}

int hipdnnBackendExecute(void *handle, void *plan, void *variant_pack) {
  if (!BOUND(HIPDNN, hipdnnBackendExecute)) {
    return HIPDNN_NOT_INITIALIZED;
  }
  // An execution inside another belongs to the outer one.
  if (current_execution.engine) {
    return real.hipdnnBackendExecute(handle, plan, variant_pack);
  }
  session_start();

  uint32_t engine = engine_of(plan);
  current_execution = (struct execution){.engine = engine, .device = NO_DEVICE};
  int status = real.hipdnnBackendExecute(handle, plan, variant_pack);
  if (status == 0) {
    engine_add_execution(current_execution);
  }
  current_execution.engine = 0;
  return status;
}

int hipdnnBackendDestroyDescriptor(void *descriptor) {
  if (!BOUND(HIPDNN, hipdnnBackendDestroyDescriptor)) {
    return HIPDNN_NOT_INITIALIZED;
  }

  struct plan *slot = slot_of(descriptor);
  pthread_mutex_lock(&shared_lock);
  if (slot->handle == descriptor) {
    *slot = (struct plan){0};
  }
  pthread_mutex_unlock(&shared_lock);
  return real.hipdnnBackendDestroyDescriptor(descriptor);
}
