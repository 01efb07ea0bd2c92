// Forwards the HIP calls that the probe and the test programs make to NVIDIA's driver,
// to try the probe on a real GPU.
#include "test_hip.h"

#include <pthread.h>

// Every function of the driver returns 0 for success, and "not ready" is 600 as in HIP.
int cuInit(), cuDevicePrimaryCtxRetain(), cuCtxSetCurrent(), cuCtxSynchronize(), cuModuleLoadData(),
    cuModuleGetFunction(), cuModuleGetGlobal_v2(), cuMemcpyDtoH_v2(), cuLaunchKernel(), cuStreamCreate(),
    cuStreamIsCapturing(), cuEventCreate(), cuEventRecord(), cuEventElapsedTime(), cuDeviceGetName(),
    cuDeviceGetPCIBusId(), cuStreamBeginCapture_v2(), cuStreamEndCapture(), cuGraphCreate(), cuGraphDestroy(),
    cuGraphAddKernelNode(), cuGraphAddChildGraphNode(), cuGraphAddEmptyNode(), cuGraphGetNodes(), cuGraphNodeGetType(),
    cuGraphKernelNodeGetParams(), cuGraphChildGraphNodeGetGraph(), cuGraphInstantiateWithFlags(), cuGraphExecDestroy(),
    cuGraphLaunch(), cuGraphExecUpdate(), cuGraphExecKernelNodeSetParams(), cuGraphExecChildGraphNodeSetParams(),
    cuGraphNodeSetEnabled();

// Every kernel is this one, in one thread. It spins for its call's nanoseconds, adds the time that it saw pass
// to `busy`, and counts itself in `runs`.
static const char ptx[] =
    ".version 7.0\n.target sm_70\n.address_size 64\n"
    ".visible .global .u64 busy;\n"
    ".visible .global .u64 runs[1024];\n"
    ".visible .entry spin(.param .align 8 .b8 what[48]) {\n"
    "  .reg .u64 wanted, began, passed, place, offset; .reg .pred again;\n"
    "  mov.u64 began, %globaltimer; ld.param.u64 wanted, [what]; ld.param.u64 offset, [what+8];\n"
    "  mov.u64 place, runs; add.u64 place, place, offset; red.global.add.u64 [place], 1;\n"
    "wait:\n"
    "  mov.u64 passed, %globaltimer; sub.u64 passed, passed, began; setp.lt.u64 again, passed, wanted;\n"
    "  @again bra wait;\n"
    "  red.global.add.u64 [busy], passed; ret;\n"
    "}\n";

struct kernel {
  char *name;
  int64_t ns;
  int64_t offset;  // of its place in `runs`
};

// The argument of `spin`. It also carries what HIP was told, to be read back from a graph's node.
struct call {
  int64_t ns, offset;
  void *function;
  dim3 grid, block;
};

static struct call call_of(const void *function, dim3 grid, dim3 block) {
  const struct kernel *k = function;
  return (struct call){k->ns, k->offset, (void *)function, grid, block};
}

static void *context, *module, *spin;

static void start(void) {
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  OK(cuModuleLoadData(&module, ptx));
  OK(cuModuleGetFunction(&spin, module, "spin"));
}

static void enter(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static _Thread_local bool entered;
  if (entered) {
    return;
  }
  pthread_once(&once, start);
  OK(cuCtxSetCurrent(context));
  entered = true;
}

void *test_kernel(const char *name, int64_t ns) {
  static int count;
  CHECK(count < 1024);
  struct kernel *k = malloc(sizeof *k);
  *k = (struct kernel){strdup(name), ns, 8 * count++};
  return k;
}

static int64_t read_global(const char *name, int64_t offset) {
  uint64_t address;
  int64_t value;
  OK(cuModuleGetGlobal_v2(&address, NULL, module, name));
  OK(cuMemcpyDtoH_v2(&value, address + offset, sizeof value));
  return value;
}

int64_t test_busy_ns(void) {
  return read_global("busy", 0);
}

int64_t test_runs(void *kernel) {
  return read_global("runs", ((struct kernel *)kernel)->offset);
}

int hipLaunchKernel(HOST_LAUNCH, size_t shared, void *stream) {
  enter();
  struct call call = call_of(function, grid, block);
  return cuLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&call}, NULL);
}

const char *hipKernelNameRef(const void *function) {
  return ((struct kernel *)function)->name;
}

const char *hipKernelNameRefByPtr(const void *function, void *stream) {
  return hipKernelNameRef(function);
}

int hipGetDeviceCount(int *count) {
  enter();
  *count = 1;
  return 0;
}

int hipGetDevice(int *ordinal) {
  enter();
  *ordinal = 0;
  return 0;
}

int hipDeviceGetName(char *name, int room, int ordinal) {
  enter();
  return cuDeviceGetName(name, room, ordinal);
}

int hipDeviceGetPCIBusId(char *address, int room, int ordinal) {
  enter();
  return cuDeviceGetPCIBusId(address, room, ordinal);
}

int hipDeviceSynchronize(void) {
  enter();
  return cuCtxSynchronize();
}

int hipStreamCreate(void **stream) {
  enter();
  return cuStreamCreate(stream, 0);
}

int hipStreamIsCapturing(void *stream, int *status) {
  enter();
  return cuStreamIsCapturing(stream, status);
}

int hipEventCreateWithFlags(void **event, uint32_t flags) {
  enter();
  return cuEventCreate(event, 0);
}

int hipEventRecord(void *event, void *stream) {
  enter();
  return cuEventRecord(event, stream);
}

int hipEventElapsedTime(float *ms, void *start, void *stop) {
  enter();
  return cuEventElapsedTime(ms, start, stop);
}

// ---- graphs, whose node types have the same numbers in both

int hipStreamBeginCapture(void *stream, int mode) {
  return cuStreamBeginCapture_v2(stream, mode);
}

int hipStreamEndCapture(void *stream, void **graph) {
  return cuStreamEndCapture(stream, graph);
}

int hipThreadExchangeStreamCaptureMode(int *mode) {
  int cuThreadExchangeStreamCaptureMode();
  enter();
  return cuThreadExchangeStreamCaptureMode(mode);
}

// CUDA_KERNEL_NODE_PARAMS.
struct cuda_node {
  void *function;
  dim3 grid, block;
  uint32_t shared;
  void **args, **extra;
};

#define CUDA_NODE(params) \
  &(struct cuda_node) { \
    .function = spin, .grid = {1, 1, 1}, .block = {1, 1, 1}, \
    .args = (void *[]){(struct call[]){call_of(params->function, params->grid, params->block)}}, \
  }

int hipGraphAddKernelNode(void **node, void *graph, void **after, size_t n, const struct hip_kernel_node *params) {
  return cuGraphAddKernelNode(node, graph, after, n, CUDA_NODE(params));
}

int hipGraphExecKernelNodeSetParams(void *exec, void *node, const struct hip_kernel_node *params) {
  return cuGraphExecKernelNodeSetParams(exec, node, CUDA_NODE(params));
}

int hipGraphKernelNodeGetParams(void *node, struct hip_kernel_node *params) {
  struct cuda_node found;
  OK(cuGraphKernelNodeGetParams(node, &found));
  struct call *call = found.args[0];
  *params = (struct hip_kernel_node){.function = call->function, .grid = call->grid, .block = call->block};
  return 0;
}

int hipGraphInstantiate(void **exec, void *graph, void **failed_node, char *log, size_t room) {
  return cuGraphInstantiateWithFlags(exec, graph, 0ULL);
}

#define SAME(name, parameters, ...)     \
  int hip##name parameters {            \
    return cu##name(__VA_ARGS__);       \
  }

SAME(GraphCreate, (void **graph, uint32_t flags), graph, flags)
SAME(GraphDestroy, (void *graph), graph)
SAME(GraphAddChildGraphNode, (void **node, void *graph, void **after, size_t n, void *child), node, graph, after, n,
     child)
SAME(GraphAddEmptyNode, (void **node, void *graph, void **after, size_t n), node, graph, after, n)
SAME(GraphGetNodes, (void *graph, void **nodes, size_t *count), graph, nodes, count)
SAME(GraphNodeGetType, (void *node, int *type), node, type)
SAME(GraphChildGraphNodeGetGraph, (void *node, void **child), node, child)
SAME(GraphInstantiateWithFlags, (void **exec, void *graph, uint64_t flags), exec, graph, flags)
SAME(GraphExecDestroy, (void *exec), exec)
SAME(GraphLaunch, (void *exec, void *stream), exec, stream)
SAME(GraphExecUpdate, (void *exec, void *graph, void **failed_node, int *result), exec, graph, failed_node, result)
SAME(GraphExecChildGraphNodeSetParams, (void *exec, void *node, void *child), exec, node, child)
SAME(GraphNodeSetEnabled, (void *exec, void *node, uint32_t enabled), exec, node, enabled)

// Only scenarios for the stand-in call these.
#define UNSUPPORTED(name, ...) \
  int name(__VA_ARGS__) {      \
    return HIP_NOT_SUPPORTED;  \
  }

UNSUPPORTED(hipGraphInstantiateWithParams, void **exec, void *graph, void *params)
UNSUPPORTED(hipGraphExecNodeSetParams, void *exec, void *node, const struct hip_any_node *params)
UNSUPPORTED(hipGraphLaunch_spt, void *exec, void *stream)
UNSUPPORTED(hipSetDevice, int ordinal)
UNSUPPORTED(hipGetLastError, void)
