#include "launches/kernels.h"

#include "reporter/session.h"
#include "reporter/thread.h"

void kernels_expect(void) {
  // A forked child inherits a started runtime, but no session.
  session_start();
  // By its first launch the runtime has set up more, and the last events must be read before that is torn down.
  if (counter_count == 0) {
    session_flush_at_exit();
  }
  reporter_await_collector();
}

struct counter *kernel_add(const void *handle, const char *name, uint32_t device, uint32_t engine) {
  kernels_expect();
  struct counter *counter = counter_named(name, device, engine);
  cache_store(handle, KERNEL_TAG(device, engine), (uintptr_t)counter);
  return counter;
}
