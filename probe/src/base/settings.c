#include "base/settings.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/old_glibc.h"

struct settings settings;

// Settings are whole numbers, as strtod would follow the job's locale.
static long read_number(const char *name, long least, long most, long otherwise) {
  const char *text = getenv(name);
  if (!text || !*text) {
    return otherwise;
  }

  char *end;
  long value = old_strtol(text, &end, 10);
  bool valid = !*end && value >= least && value <= most;
  return valid ? value : otherwise;
}

static void read_once(void) {
  const char *socket = getenv("GPULEDGER_PROBE_SOCKET");
  if (!socket || !*socket) {
    socket = "/run/gpuledger/probe.sock";
  }
  snprintf(settings.socket, sizeof settings.socket, "%s", socket);

  settings.all = read_number("GPULEDGER_PROBE_ALL", 0, 1, 0);
  settings.budget = read_number("GPULEDGER_PROBE_BUDGET_PPM", 1, 1000000, 10000) / 1e6;
  settings.keep = read_number("GPULEDGER_PROBE_KEEP", 0, 1000000, 2);
}

__attribute__((constructor)) void settings_read(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_once);
}
