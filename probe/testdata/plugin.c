// An extension module that brings HIP with it.
#include "test_hip.h"

#include <dlfcn.h>

void plugin_run(void) {
  launch(test_kernel("private", 1000), NULL, 1);
  // Both answers depend on who asks, so they hold only if the probe's dlsym ends in a jump.
  CHECK(dlsym(RTLD_NEXT, "test_kernel") && dlsym(RTLD_DEFAULT, "plugin_run"));
  CHECK(dlsym(RTLD_DEFAULT, "hipInit") && !dlerror());
}
