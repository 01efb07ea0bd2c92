// A stream of launches: stream NS LAUNCHES KERNELS queued|waited|graph.
// As a graph, each replay launches every kernel once.
// It prints the wall time and the CPU time of its loop, and how long the kernels truly ran.
#include "test_hip.h"

int main(int argc, char **argv) {
  CHECK(argc == 5);
  int launches = atoi(argv[2]);
  int count = atoi(argv[3]);
  bool waited = !strcmp(argv[4], "waited");
  void *kernels[count], *stream;
  OK(hipStreamCreate(&stream));
  for (int i = 0; i < count; i++) {
    char name[32];
    sprintf(name, "kernel %d", i);
    kernels[i] = test_kernel(name, atoll(argv[1]));
  }
  void *graph, *exec = NULL;
  if (!strcmp(argv[4], "graph")) {
    OK(hipStreamBeginCapture(stream, 0));
    for (int i = 0; i < count; i++) {
      launch(kernels[i], stream, 1);
    }
    OK(hipStreamEndCapture(stream, &graph));
    OK(hipGraphInstantiateWithFlags(&exec, graph, 0));
  }

  int64_t wall = clock_ns(CLOCK_MONOTONIC);
  int64_t cpu = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  for (int i = 0; exec && i < launches; i += count) {
    OK(hipGraphLaunch(exec, stream));
  }
  for (int i = 0; !exec && i < launches; i++) {
    launch(kernels[i % count], stream, 1);
    if (waited) {
      OK(hipDeviceSynchronize());
    }
  }
  OK(hipDeviceSynchronize());
  wall = clock_ns(CLOCK_MONOTONIC) - wall;
  cpu = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu;
  printf("%ld %ld %ld\n", wall, cpu, test_busy_ns());
}
