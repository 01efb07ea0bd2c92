#include "wrappers/hip_kernels.h"

#include "base/macros.h"
#include "launches/hip_launch.h"
#include "launches/hip_streams.h"

enum { MAX_MULTI_DEVICE = 64 };

// The runtime calls some of its own exports, which must not count twice.
static THREAD_LOCAL bool launching;

// FORWARD ends a wrapper: it calls the runtime's function with the given arguments, between the beginning and the end
// of `count` launches.
#define FORWARD(name, launches, count, ...) \
  if (!BOUND(HIP, name)) {                  \
    return HIP_NOT_SUPPORTED;               \
  }                                         \
  if (launching) {                          \
    return real.name(__VA_ARGS__);          \
  }                                         \
  launching = true;                         \
  for (int i = 0; i < (count); i++) {       \
    hip_launch_begin(&(launches)[i]);       \
  }                                         \
  int status = real.name(__VA_ARGS__);      \
  for (int i = 0; i < (count); i++) {       \
    hip_launch_end(&(launches)[i], status); \
  }                                         \
  launching = false;                        \
  return status

static struct hip_launch host_launch(const void *function, dim3 grid, dim3 block, void *stream) {
  return (struct hip_launch){
      .kind = HOST_FUNCTION,
      .function = function,
      .grid = grid,
      .block = block,
      .stream = stream,
  };
}

static struct hip_launch module_launch(const void *function, dim3 grid, dim3 block, void *stream) {
  return (struct hip_launch){
      .kind = MODULE_FUNCTION,
      .function = function,
      .grid = grid,
      .block = block,
      .stream = stream,
  };
}

// The Ext and Hcc calls give their grid in work-items.
static struct hip_launch work_item_launch(const void *function, dim3 grid, dim3 block, void *stream) {
  struct hip_launch launch = module_launch(function, grid, block, stream);
  launch.grid_in_work_items = true;
  return launch;
}

static struct hip_launch graph_launch(const void *graph, void *stream) {
  return (struct hip_launch){.kind = GRAPH, .function = graph, .stream = stream};
}

// In the _spt calls, the null and the legacy stream mean the thread's own.
static void *per_thread(void *stream) {
  return (uintptr_t)stream <= (uintptr_t)HIP_LEGACY_STREAM ? HIP_PER_THREAD_STREAM : stream;
}

int hipLaunchKernel(HOST_LAUNCH, size_t shared, void *stream) {
  struct hip_launch launch = host_launch(function, grid, block, stream);
  FORWARD(hipLaunchKernel, &launch, 1, function, grid, block, args, shared, stream);
}

int hipLaunchKernel_spt(HOST_LAUNCH, size_t shared, void *stream) {
  struct hip_launch launch = host_launch(function, grid, block, per_thread(stream));
  FORWARD(hipLaunchKernel_spt, &launch, 1, function, grid, block, args, shared, stream);
}

int hipExtLaunchKernel(HOST_LAUNCH, size_t shared, void *stream, void *start, void *stop, int flags) {
  struct hip_launch launch = host_launch(function, grid, block, stream);
  FORWARD(hipExtLaunchKernel, &launch, 1, function, grid, block, args, shared, stream, start, stop, flags);
}

int hipLaunchCooperativeKernel(HOST_LAUNCH, uint32_t shared, void *stream) {
  struct hip_launch launch = host_launch(function, grid, block, stream);
  FORWARD(hipLaunchCooperativeKernel, &launch, 1, function, grid, block, args, shared, stream);
}

int hipLaunchCooperativeKernel_spt(HOST_LAUNCH, uint32_t shared, void *stream) {
  struct hip_launch launch = host_launch(function, grid, block, per_thread(stream));
  FORWARD(hipLaunchCooperativeKernel_spt, &launch, 1, function, grid, block, args, shared, stream);
}

// The parameters of MODULE_LAUNCH: as they are passed on, and as sizes.
#define MODULE_ARGUMENTS function, gx, gy, gz, bx, by, bz
#define GRID ((dim3){gx, gy, gz})
#define BLOCK ((dim3){bx, by, bz})

int hipModuleLaunchKernel(MODULE_LAUNCH, uint32_t shared, void *stream, void **args, void **extra) {
  struct hip_launch launch = module_launch(function, GRID, BLOCK, stream);
  FORWARD(hipModuleLaunchKernel, &launch, 1, MODULE_ARGUMENTS, shared, stream, args, extra);
}

int hipModuleLaunchCooperativeKernel(MODULE_LAUNCH, uint32_t shared, void *stream, void **args) {
  struct hip_launch launch = module_launch(function, GRID, BLOCK, stream);
  FORWARD(hipModuleLaunchCooperativeKernel, &launch, 1, MODULE_ARGUMENTS, shared, stream, args);
}

int hipExtModuleLaunchKernel(HCC_LAUNCH, uint32_t flags) {
  struct hip_launch launch = work_item_launch(function, GRID, BLOCK, stream);
  FORWARD(hipExtModuleLaunchKernel, &launch, 1, MODULE_ARGUMENTS, shared, stream, args, extra, start, stop, flags);
}

int EXT_MODULE_LAUNCH_CXX(HCC_LAUNCH, uint32_t flags) {
  struct hip_launch launch = work_item_launch(function, GRID, BLOCK, stream);
  FORWARD(EXT_MODULE_LAUNCH_CXX, &launch, 1, MODULE_ARGUMENTS, shared, stream, args, extra, start, stop, flags);
}

int hipHccModuleLaunchKernel(HCC_LAUNCH) {
  struct hip_launch launch = work_item_launch(function, GRID, BLOCK, stream);
  FORWARD(hipHccModuleLaunchKernel, &launch, 1, MODULE_ARGUMENTS, shared, stream, args, extra, start, stop);
}

int HCC_MODULE_LAUNCH_CXX(HCC_LAUNCH) {
  struct hip_launch launch = work_item_launch(function, GRID, BLOCK, stream);
  FORWARD(HCC_MODULE_LAUNCH_CXX, &launch, 1, MODULE_ARGUMENTS, shared, stream, args, extra, start, stop);
}

int hipLaunchKernelExC(const struct hip_config *config, const void *function, void **args) {
  struct hip_launch launch = {0};
  if (config) {
    launch = host_launch(function, config->grid, config->block, config->stream);
  }
  FORWARD(hipLaunchKernelExC, &launch, 1, config, function, args);
}

int hipDrvLaunchKernelEx(const struct hip_config *config, void *function, void **args, void **extra) {
  struct hip_launch launch = {0};
  if (config) {
    launch = module_launch(function, config->grid, config->block, config->stream);
  }
  FORWARD(hipDrvLaunchKernelEx, &launch, 1, config, function, args, extra);
}

int hipGraphLaunch(void *graph, void *stream) {
  struct hip_launch launch = graph_launch(graph, stream);
  FORWARD(hipGraphLaunch, &launch, 1, graph, stream);
}

int hipGraphLaunch_spt(void *graph, void *stream) {
  struct hip_launch launch = graph_launch(graph, per_thread(stream));
  FORWARD(hipGraphLaunch_spt, &launch, 1, graph, stream);
}

// What hipConfigureCall said of the thread's next hipLaunchByPtr.
static THREAD_LOCAL struct hip_config configured;

int hipConfigureCall(dim3 grid, dim3 block, size_t shared, void *stream) {
  configured = (struct hip_config){grid, block, shared, stream};
  if (!BOUND(HIP, hipConfigureCall)) {
    return HIP_NOT_SUPPORTED;
  }
  return real.hipConfigureCall(grid, block, shared, stream);
}

int hipLaunchByPtr(const void *function) {
  struct hip_launch launch = host_launch(function, configured.grid, configured.block, configured.stream);
  FORWARD(hipLaunchByPtr, &launch, 1, function);
}

// FORWARD_MULTI_DEVICE is the whole body of a wrapper. A list that is missing or too long is passed on uncounted.
#define FORWARD_MULTI_DEVICE(name, describe, list, n, flags)                               \
  struct hip_launch launches[MAX_MULTI_DEVICE];                                            \
  int count = list && (uint32_t)n <= MAX_MULTI_DEVICE ? (int)n : 0;                        \
  for (int i = 0; i < count; i++) {                                                        \
    launches[i] = describe(list[i].function, list[i].grid, list[i].block, list[i].stream); \
  }                                                                                        \
  FORWARD(name, launches, count, list, n, flags)

int hipLaunchCooperativeKernelMultiDevice(struct hip_host_params *list, int n, uint32_t flags) {
  FORWARD_MULTI_DEVICE(hipLaunchCooperativeKernelMultiDevice, host_launch, list, n, flags);
}

int hipExtLaunchMultiKernelMultiDevice(struct hip_host_params *list, int n, uint32_t flags) {
  FORWARD_MULTI_DEVICE(hipExtLaunchMultiKernelMultiDevice, host_launch, list, n, flags);
}

int hipModuleLaunchCooperativeKernelMultiDevice(struct hip_module_params *list, uint32_t n, uint32_t flags) {
  FORWARD_MULTI_DEVICE(hipModuleLaunchCooperativeKernelMultiDevice, module_launch, list, n, flags);
}
