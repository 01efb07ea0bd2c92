// The environment as it stood when each runtime started, and the devices that they list.
#include "probe.h"

#include <unistd.h>

// The collector keeps 4 KiB of a value, and notes that there was more.
enum { MAX_VARIABLE = 4096 + 256, MAX_ENVIRONMENT = MAX_FRAME - sizeof(struct wire_runtime) };

struct device devices[MAX_DEVICES];
struct runtime runtimes[APIS];

// runtime_starting comes before a call that may start the runtime. It tells whether that is the first.
bool runtime_starting(enum api api) {
  struct runtime *runtime = &runtimes[api];
  if (runtime->seen || atomic_exchange(&runtime->seen, true)) return false;
  char *copy = malloc(MAX_ENVIRONMENT);
  size_t size = 0;
  for (char **entry = environ; copy && entry && *entry; entry++) {
    size_t length = strnlen(*entry, MAX_VARIABLE);
    if (size + length >= MAX_ENVIRONMENT) {
      free(copy);
      copy = NULL;
      break;
    }
    memcpy(copy + size, *entry, length);
    size += length;
    copy[size++] = 0;
  }
  runtime->environment = copy;
  runtime->environment_size = copy ? size : 0;
  runtime->captured = true;
  return true;
}

// From now on the reporter may call the runtime: it can no longer be the one that starts it.
void runtime_started(enum api api) {
  runtimes[api].started = true;
  session_start();
}

struct wire_device unknown_device(enum api api, uint32_t index) {
  struct wire_device device = {index, api, -1, -1, -1, -1, -1, -1, {0}, "", ""};
  for (int i = 0; i < PROPERTIES; i++) device.properties[i] = -1;
  return device;
}
