#include "readers/hip_overhead.h"

#include <string.h>

#include "base/macros.h"
#include "state/runtimes.h"

enum {
  RECENT_PAIRS = 16,
  MAX_PAIR_NS = 20000,  // a longer pair has waited for something else
};

struct overhead {
  int64_t recent[RECENT_PAIRS];
  uint64_t pairs;
  int64_t ns;
};
static struct overhead overheads[FIRST_OPENCL_DEVICE];

// A pair that took more than twice the shortest was held up, by the host or by another stream.
static int64_t undisturbed_mean(const int64_t *pairs, int count) {
  int64_t shortest = pairs[0];
  for (int i = 1; i < count; i++) {
    shortest = MIN(shortest, pairs[i]);
  }

  int64_t sum = 0;
  int undisturbed = 0;
  for (int i = 0; i < count; i++) {
    if (pairs[i] <= 2 * shortest) {
      sum += pairs[i];
      undisturbed++;
    }
  }
  return sum / undisturbed;
}

void hip_overhead_add(uint32_t device, int64_t ns) {
  if (ns > MAX_PAIR_NS) {
    return;
  }
  struct overhead *overhead = &overheads[device];
  overhead->recent[overhead->pairs % RECENT_PAIRS] = ns;
  overhead->pairs++;
  overhead->ns = undisturbed_mean(overhead->recent, MIN(overhead->pairs, RECENT_PAIRS));
}

int64_t hip_overhead_ns(uint32_t device) {
  return overheads[device].ns;
}

void hip_overhead_forget(void) {
  memset(overheads, 0, sizeof overheads);
}
