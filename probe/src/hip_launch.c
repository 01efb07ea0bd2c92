// The wrappers of HIP's launch calls. Each describes its launch and passes its arguments on untouched.
#include "probe.h"

enum { MAX_MULTI_DEVICE = 64 };

// The runtime calls some of its own exports, which must not count twice.
static THREAD_LOCAL bool launching;

#define LAUNCHES(name, launches, n, ...)                      \
  if (!BOUND(HIP, name)) return HIP_NOT_SUPPORTED;            \
  if (launching) return real.name(__VA_ARGS__);               \
  launching = true;                                           \
  for (int i = 0; i < (n); i++) hip_begin(&(launches)[i]);    \
  int status = real.name(__VA_ARGS__);                        \
  for (int i = 0; i < (n); i++) hip_end(&(launches)[i], status); \
  launching = false;                                          \
  return status

#define LAUNCH(name, description, ...) \
  struct launch launch = description;  \
  LAUNCHES(name, &launch, 1, __VA_ARGS__)

static struct launch host(const void *function, dim3 grid, dim3 block, void *stream) {
  return (struct launch){.kind = HOST_FUNCTION, .function = function, .grid = grid, .block = block, .stream = stream};
}

static struct launch module(const void *function, dim3 grid, dim3 block, void *stream) {
  return (struct launch){.kind = MODULE_FUNCTION, .function = function, .grid = grid, .block = block, .stream = stream};
}

static struct launch in_work_items(struct launch launch) {
  launch.grid_in_work_items = true;
  return launch;
}

static struct launch graph_on(void *stream) {
  static const char any_graph;
  return (struct launch){.kind = GRAPH, .function = &any_graph, .stream = stream};
}

// In the _spt calls, the null and the legacy stream mean the thread's own.
static void *own(void *stream) { return (uintptr_t)stream <= (uintptr_t)HIP_LEGACY_STREAM ? HIP_PER_THREAD_STREAM : stream; }

#define SIZES function, gx, gy, gz, bx, by, bz
#define IN_BLOCKS module(function, (dim3){gx, gy, gz}, (dim3){bx, by, bz}, stream)
#define IN_WORK_ITEMS in_work_items(IN_BLOCKS)

int hipLaunchKernel(HOST_LAUNCH, size_t shared, void *stream) {
  LAUNCH(hipLaunchKernel, host(function, grid, block, stream), function, grid, block, args, shared, stream);
}

int hipLaunchKernel_spt(HOST_LAUNCH, size_t shared, void *stream) {
  LAUNCH(hipLaunchKernel_spt, host(function, grid, block, own(stream)), function, grid, block, args, shared, stream);
}

int hipExtLaunchKernel(HOST_LAUNCH, size_t shared, void *stream, void *start, void *stop, int flags) {
  LAUNCH(hipExtLaunchKernel, host(function, grid, block, stream), function, grid, block, args, shared, stream, start, stop, flags);
}

int hipLaunchCooperativeKernel(HOST_LAUNCH, uint32_t shared, void *stream) {
  LAUNCH(hipLaunchCooperativeKernel, host(function, grid, block, stream), function, grid, block, args, shared, stream);
}

int hipLaunchCooperativeKernel_spt(HOST_LAUNCH, uint32_t shared, void *stream) {
  LAUNCH(hipLaunchCooperativeKernel_spt, host(function, grid, block, own(stream)), function, grid, block, args, shared, stream);
}

int hipModuleLaunchKernel(MODULE_LAUNCH, uint32_t shared, void *stream, void **args, void **extra) {
  LAUNCH(hipModuleLaunchKernel, IN_BLOCKS, SIZES, shared, stream, args, extra);
}

int hipModuleLaunchCooperativeKernel(MODULE_LAUNCH, uint32_t shared, void *stream, void **args) {
  LAUNCH(hipModuleLaunchCooperativeKernel, IN_BLOCKS, SIZES, shared, stream, args);
}

int hipExtModuleLaunchKernel(HCC_LAUNCH, uint32_t flags) {
  LAUNCH(hipExtModuleLaunchKernel, IN_WORK_ITEMS, SIZES, shared, stream, args, extra, start, stop, flags);
}

int EXT_MODULE_LAUNCH_CXX(HCC_LAUNCH, uint32_t flags) {
  LAUNCH(EXT_MODULE_LAUNCH_CXX, IN_WORK_ITEMS, SIZES, shared, stream, args, extra, start, stop, flags);
}

int hipHccModuleLaunchKernel(HCC_LAUNCH) {
  LAUNCH(hipHccModuleLaunchKernel, IN_WORK_ITEMS, SIZES, shared, stream, args, extra, start, stop);
}

int HCC_MODULE_LAUNCH_CXX(HCC_LAUNCH) {
  LAUNCH(HCC_MODULE_LAUNCH_CXX, IN_WORK_ITEMS, SIZES, shared, stream, args, extra, start, stop);
}

// A launch without a function is left to the runtime to refuse.
#define CONFIGURED(kind) (config ? kind(function, config->grid, config->block, config->stream) : (struct launch){0})

int hipLaunchKernelExC(const struct hip_config *config, const void *function, void **args) {
  LAUNCH(hipLaunchKernelExC, CONFIGURED(host), config, function, args);
}

int hipDrvLaunchKernelEx(const struct hip_config *config, void *function, void **args, void **extra) {
  LAUNCH(hipDrvLaunchKernelEx, CONFIGURED(module), config, function, args, extra);
}

int hipGraphLaunch(void *graph, void *stream) { LAUNCH(hipGraphLaunch, graph_on(stream), graph, stream); }

int hipGraphLaunch_spt(void *graph, void *stream) { LAUNCH(hipGraphLaunch_spt, graph_on(own(stream)), graph, stream); }

static THREAD_LOCAL struct hip_config configured;

int hipConfigureCall(dim3 grid, dim3 block, size_t shared, void *stream) {
  configured = (struct hip_config){grid, block, shared, stream};
  return BOUND(HIP, hipConfigureCall) ? real.hipConfigureCall(grid, block, shared, stream) : HIP_NOT_SUPPORTED;
}

int hipLaunchByPtr(const void *function) {
  LAUNCH(hipLaunchByPtr, host(function, configured.grid, configured.block, configured.stream), function);
}

#define MULTI_DEVICE(name, kind)                                                     \
  struct launch launches[MAX_MULTI_DEVICE];                                          \
  int count = list && (uint32_t)n <= MAX_MULTI_DEVICE ? (int)n : 0;                  \
  for (int i = 0; i < count; i++)                                                    \
    launches[i] = kind(list[i].function, list[i].grid, list[i].block, list[i].stream); \
  LAUNCHES(name, launches, count, list, n, flags)

int hipLaunchCooperativeKernelMultiDevice(struct hip_host_params *list, int n, uint32_t flags) {
  MULTI_DEVICE(hipLaunchCooperativeKernelMultiDevice, host);
}

int hipExtLaunchMultiKernelMultiDevice(struct hip_host_params *list, int n, uint32_t flags) {
  MULTI_DEVICE(hipExtLaunchMultiKernelMultiDevice, host);
}

int hipModuleLaunchCooperativeKernelMultiDevice(struct hip_module_params *list, uint32_t n, uint32_t flags) {
  MULTI_DEVICE(hipModuleLaunchCooperativeKernelMultiDevice, module);
}
