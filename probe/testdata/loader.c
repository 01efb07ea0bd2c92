// Reaches HIP as Python does: loader HIP_LIBRARY PLUGIN. It is linked to neither.
#include "test_hip.h"

#include <dlfcn.h>

#define FIND(library, name) ((__typeof__(&name))dlsym(library, #name))

int main(int argc, char **argv) {
  CHECK(!FIND(RTLD_DEFAULT, hipInit) && dlerror());
  CHECK(!FIND(dlopen(NULL, RTLD_NOW), hipLaunchKernel) && dlerror());

  void *plugin = dlopen(argv[2], RTLD_NOW | RTLD_LOCAL);
  CHECK(plugin);
  ((void (*)(void))dlsym(plugin, "plugin_run"))();
  CHECK(!FIND(RTLD_DEFAULT, hipInit) && dlerror());

  void *hip = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL), *found;
  CHECK(!FIND(hip, hipLibraryUnload) && dlerror());
  __typeof__(&hipModuleLaunchKernel) run = FIND(hip, hipModuleLaunchKernel);
  CHECK(run && !dlerror());
  OK(run(FIND(hip, test_kernel)("by dlsym", 1000), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
  OK(FIND(hip, hipGetProcAddress)("hipModuleLaunchKernel", &found, 600, 0, NULL));
  run = found;
  OK(run(FIND(hip, test_kernel)("by hipGetProcAddress", 1000), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
  OK(FIND(hip, hipDeviceSynchronize)());
  OK(dlclose(hip));
  OK(dlclose(plugin));
}
