// A job to build with AddressSanitizer. Given an argument, it reads freed memory.
#include "test_hip.h"

#include <sys/wait.h>

#ifdef OWN_OPTIONS
const char *__asan_default_options(void) {
  return "detect_leaks=0";
}
#endif

int main(int argc, char **argv) {
  launch(test_kernel("sanitized", 1000), NULL, 3);
  OK(hipDeviceSynchronize());

  // An exec, even one that fails, leaves the probe's thread idle. The child's exit then looks for leaks.
  execl("/nonexistent", "job", NULL);
  if (!fork()) {
    exit(0);
  }
  int status;
  CHECK(wait(&status) > 0 && status == 0);

  char *volatile memory = calloc(1, 1);
  free(memory);
  return argc > 1 ? *memory : 0;
}
