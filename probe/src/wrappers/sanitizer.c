#include "wrappers/sanitizer.h"

// The sanitizer wants to be first so that no library hides its allocator, and the probe has none.
// A job's own function of this name hides this one. For such a job, `gpuledger run` sets ASAN_OPTIONS.
const char *__asan_default_options(void) {
  return "verify_asan_link_order=0";
}
