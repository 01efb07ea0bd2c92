// A stand-in for hipDNN's backend. Executing a plan launches its kernel twice.
#include "test_hip.h"

enum { BAD_PARAM = 2 };

enum kind { PLAN = 301, CONFIG = 200, ENGINE = 1001 };  // each is the one attribute that it has

struct descriptor {
  enum kind kind;
  int64_t engine;  // 0 in a plan restored from bytes
  void *kernel;    // NULL in a plan that fails
};

static struct descriptor descriptors[8];  // few, so that a leak shows and addresses are reused

static void *create(enum kind kind, int64_t engine, void *kernel) {
  struct descriptor *d = descriptors;
  while (d->kind) {
    d++;
    CHECK(d < descriptors + 8);
  }
  *d = (struct descriptor){kind, engine, kernel};
  return d;
}

void *standin_plan(int64_t engine, void *kernel) {
  return create(PLAN, engine, kernel);
}

int hipdnnBackendDestroyDescriptor(void *descriptor) {
  struct descriptor *d = descriptor;
  CHECK(d->kind);
  d->kind = 0;
  return 0;
}

int hipdnnBackendGetAttribute(void *descriptor, int name, int type, int64_t room, int64_t *count, void *value) {
  struct descriptor *d = descriptor;
  if (name != (int)d->kind || !d->engine || room != 1 || type != (d->kind == ENGINE ? 3 : 13)) {
    return BAD_PARAM;
  }
  if (d->kind == ENGINE) {
    *(int64_t *)value = d->engine;
  } else {
    *(void **)value = create(d->kind == PLAN ? CONFIG : ENGINE, d->engine, NULL);
  }
  *count = 1;
  return 0;
}

int hipdnnBackendExecute(void *handle, void *plan, void *variant_pack) {
  struct descriptor *d = plan;
  if (!d->kernel) {
    return BAD_PARAM;
  }
  launch(d->kernel, NULL, 2);
  return 0;
}
