#include "state/runtimes.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

enum {
  MAX_VARIABLE = 4096 + 256,  // the collector keeps 4 KiB of a value, and notes that there was more
  MAX_ENVIRONMENT = MAX_FRAME - sizeof(struct wire_runtime),
};

struct device devices[MAX_DEVICES];
struct runtime runtimes[APIS];
_Atomic bool runtimes_gone;

static void copy_environment(struct runtime *runtime) {
  char *copy = memory_take(MAX_ENVIRONMENT);
  if (!copy) {
    return;
  }

  size_t size = 0;
  for (char **entry = environ; entry && *entry; entry++) {
    size_t length = strnlen(*entry, MAX_VARIABLE);
    if (size + length >= MAX_ENVIRONMENT) {
      free(copy);
      return;
    }
    memcpy(copy + size, *entry, length);
    copy[size + length] = '\0';
    size += length + 1;
  }

  runtime->environment = copy;
  runtime->environment_size = size;
}

bool runtime_starting(enum api api) {
  struct runtime *runtime = &runtimes[api];
  if (runtime->seen || atomic_exchange(&runtime->seen, true)) {
    return false;
  }

  copy_environment(runtime);
  runtime->environment_copied = true;
  return true;
}

struct wire_device unknown_device(enum api api, uint32_t index) {
  struct wire_device device = {
      .index = index,
      .api = api,
      .ordinal = -1,
      .pci_domain = -1,
      .pci_bus = -1,
      .pci_device = -1,
      .pci_function = -1,
      .hip_version = -1,
  };
  for (int i = 0; i < PROPERTIES; i++) {
    device.properties[i] = -1;
  }
  return device;
}
