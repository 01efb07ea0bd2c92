// The probe's settings. `gpuledger run` checks them; here a bad value means the default.
#include "probe.h"

#include <stdio.h>

struct settings settings;

// Whole numbers, as strtod would follow the job's locale.
static long number(const char *name, long least, long most, long otherwise) {
  const char *text = getenv(name);
  if (!text || !*text) return otherwise;
  char *end;
  long value = strtol(text, &end, 10);
  return *end || value < least || value > most ? otherwise : value;
}

static void read_once(void) {
  const char *socket = getenv("GPULEDGER_PROBE_SOCKET");
  snprintf(settings.socket, sizeof settings.socket, "%s", socket && *socket ? socket : "/run/gpuledger/probe.sock");
  settings.all = number("GPULEDGER_PROBE_ALL", 0, 1, 0);
  settings.budget = number("GPULEDGER_PROBE_BUDGET_PPM", 1, 1000000, 10000) / 1e6;
  settings.keep = number("GPULEDGER_PROBE_KEEP", 0, 1000000, 2);
}

// A constructor, as the job may clear its environment; also called on first use, which can come earlier.
__attribute__((constructor)) void settings_read(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_once);
}
