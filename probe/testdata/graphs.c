// Jobs that replay graphs: graphs SCENARIO [NS]. Each ends by printing how often each kernel has truly run.
// The first two also run on an NVIDIA GPU.
#include "test_hip.h"

static const char *const names[] = {"a", "b", "c", "module d", "ncclDevKernel"};
enum { A, B, C, D, COLLECTIVE, KERNELS };
static void *kernels[KERNELS], *stream;

static struct hip_kernel_node params_of(int kernel) {
  return (struct hip_kernel_node){.function = kernels[kernel], .grid = GRID, .block = BLOCK};
}

static void *capture(int first, int first_times, int second, int second_times) {
  void *graph;
  OK(hipStreamBeginCapture(stream, 0));
  launch(kernels[first], stream, first_times);
  launch(kernels[second], stream, second_times);
  OK(hipStreamEndCapture(stream, &graph));
  return graph;
}

static void *instantiate(void *graph) {
  void *exec;
  OK(hipGraphInstantiate(&exec, graph, NULL, NULL, 0));
  return exec;
}

static void replay(void *exec, int times) {
  while (times--) {
    OK(hipGraphLaunch(exec, stream));
  }
}

// As PyTorch does, it destroys a graph once that is instantiated. The second has the same kernels in another order.
static void captured(void) {
  launch(kernels[A], stream, 1);
  void *graph = capture(A, 3, B, 2), *exec = instantiate(graph);
  OK(hipGraphDestroy(graph));
  replay(exec, 10);
  OK(hipGraphInstantiateWithFlags(&exec, capture(B, 2, A, 3), 0));
  replay(exec, 5);
  OK(hipDeviceSynchronize());
  OK(hipGraphExecDestroy(exec));
  replay(instantiate(capture(C, 1, C, 0)), 4);
  instantiate(capture(COLLECTIVE, 1, C, 1));
}

struct built {
  void *graph, *first, *child;
};

// build makes a chain of a kernel, an empty node and a child graph.
static struct built build(int first, void *child) {
  struct built built;
  void *empty;
  struct hip_kernel_node params = params_of(first);
  OK(hipGraphCreate(&built.graph, 0));
  OK(hipGraphAddKernelNode(&built.first, built.graph, NULL, 0, &params));
  OK(hipGraphAddEmptyNode(&empty, built.graph, &built.first, 1));
  OK(hipGraphAddChildGraphNode(&built.child, built.graph, &empty, 1, child));
  return built;
}

// Each change is followed by another number of replays.
static void updated(void) {
  struct built built = build(A, capture(B, 1, C, 1));
  void *exec = instantiate(built.graph), *failed;
  int result;
  replay(exec, 1);

  struct hip_kernel_node params = params_of(D);
  OK(hipGraphExecKernelNodeSetParams(exec, built.first, &params));
  replay(exec, 2);
  params.grid.x++;
  OK(hipGraphExecKernelNodeSetParams(exec, built.first, &params));
  replay(exec, 3);
  OK(hipGraphExecChildGraphNodeSetParams(exec, built.child, capture(A, 1, A, 1)));
  replay(exec, 4);
  OK(hipGraphNodeSetEnabled(exec, built.first, 0));
  replay(exec, 5);
  OK(hipGraphExecUpdate(exec, build(C, capture(B, 2, B, 0)).graph, &failed, &result));
  replay(exec, 6);
  OK(hipGraphNodeSetEnabled(exec, built.first, 1));
  replay(exec, 7);
}

static void newer_calls(void) {
  struct built built = build(A, capture(B, 1, C, 1));
  void *exec;
  OK(hipGraphInstantiateWithParams(&exec, built.graph, NULL));
  OK(hipGraphExecNodeSetParams(exec, built.first, &(struct hip_any_node){.kernel = params_of(D)}));
  struct hip_any_node child = {.type = HIP_CHILD_GRAPH_NODE, .child = capture(A, 2, A, 0)};
  OK(hipGraphExecNodeSetParams(exec, built.child, &child));
  OK(hipGraphLaunch_spt(exec, NULL));

  OK(hipSetDevice(1));
  OK(hipGraphLaunch(exec, NULL));
  OK(hipDeviceSynchronize());
  OK(hipSetDevice(0));
}

static void refused(void) {
  void *graph = capture(A, 1, B, 1), *exec = instantiate(graph), *failed;
  int result;
  CHECK(hipGraphInstantiate(NULL, graph, NULL, NULL, 0) == 1 && hipGetLastError() == 1);
  CHECK(hipGraphExecKernelNodeSetParams(exec, graph, NULL) == 1 && hipGetLastError() == 1);
  replay(exec, 1);
  CHECK(hipGraphExecUpdate(exec, capture(C, 1, C, 0), &failed, &result) == 910 && hipGetLastError() == 910);
  replay(exec, 2);
  OK(hipGraphExecUpdate(exec, graph, &failed, &result));
  replay(exec, 4);
}

static void growing(void) {
  struct built built = build(A, capture(B, 1, C, 1));
  void *exec = instantiate(built.graph);
  struct hip_kernel_node params = params_of(A);
  for (params.grid.x = 1; params.grid.x <= 10000; params.grid.x++) {
    OK(hipGraphExecKernelNodeSetParams(exec, built.first, &params));
    replay(exec, 1);
  }
}

static void serving(void) {
  replay(instantiate(capture(A, 3, B, 2)), 40);
}

static void serving_together(void) {
  replay(instantiate(capture(A, 4, COLLECTIVE, 1)), 40);
}

static const struct scenario scenarios[] = {
    SCENARIO(captured), SCENARIO(updated), SCENARIO(newer_calls),      SCENARIO(refused),
    SCENARIO(growing),  SCENARIO(serving), SCENARIO(serving_together), {NULL, NULL},
};

int main(int argc, char **argv) {
  CHECK(argc >= 2);
  OK(hipStreamCreate(&stream));
  for (int i = 0; i < KERNELS; i++) {
    kernels[i] = test_kernel(names[i], argc > 2 ? atoll(argv[2]) : 20000);
  }
  run_scenario(scenarios, argv[1]);
  for (int i = 0; i < KERNELS; i++) {
    printf("%s=%ld\n", names[i], test_runs(kernels[i]));
  }
}
