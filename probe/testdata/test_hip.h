// HIP as the test programs see it. Behind it is standin_hip.c, or cuda_hip.c on an NVIDIA GPU.
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../src/libraries/functions.h"

#define DECLARE(library, result, name, ...) result name(__VA_ARGS__);
WRAPPED(DECLARE)
CALLED(DECLARE)
int hipStreamCreate(void **stream);
int hipDeviceSynchronize(void);
int hipGetLastError(void);
int hipEventQuery(void *event);
int hipGraphCreate(void **graph, uint32_t flags);
int hipGraphDestroy(void *graph);
int hipGraphAddKernelNode(void **node, void *graph, void **after, size_t n, const struct hip_kernel_node *params);
int hipGraphAddChildGraphNode(void **node, void *graph, void **after, size_t n, void *child);
int hipGraphAddEmptyNode(void **node, void *graph, void **after, size_t n);

// A kernel that runs for `ns`, good as a host function and as a module's. If a
// launch has arguments, the first points to a duration that replaces `ns`.
// In the stand-in, one whose name begins with "module" is no host function.
void *test_kernel(const char *name, int64_t ns);
// How long all kernels so far have truly run.
int64_t test_busy_ns(void);
// How often one has truly run, in graphs too.
int64_t test_runs(void *kernel);

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), abort()))
#define OK(call) CHECK((call) == 0)

static inline int64_t clock_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static const dim3 GRID = {4, 3, 2}, BLOCK = {64, 2, 1};

static inline void launch(void *kernel, void *stream, int times) {
  while (times--) {
    OK(hipLaunchKernel(kernel, GRID, BLOCK, NULL, 0, stream));
  }
}

struct scenario {
  const char *name;  // NULL ends a list
  void (*run)(void);
};
#define SCENARIO(name) {#name, name}

static inline void run_scenario(const struct scenario *list, const char *name) {
  while (list->name && strcmp(list->name, name)) {
    list++;
  }
  CHECK(list->name);
  list->run();
  hipDeviceSynchronize();
}
