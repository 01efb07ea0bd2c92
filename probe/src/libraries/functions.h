// The functions of other libraries that the probe wraps or calls. It is linked
// to none of them, and declares what it needs, so it builds without ROCm.
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint32_t x, y, z;
} dim3;

// hipLaunchConfig_t and HIP_LAUNCH_CONFIG agree on the fields that are read.
struct hip_config {
  dim3 grid, block;
  size_t shared;
  void *stream;
};

// hipLaunchParams and hipFunctionLaunchParams, which differ in where the stream is.
struct hip_host_params {
  void *function;
  dim3 grid, block;
  void **args;
  size_t shared;
  void *stream;
};

struct hip_module_params {
  void *function;
  dim3 grid, block;
  uint32_t shared;
  void *stream;
  void **args;
};

// hipKernelNodeParams and hipGraphNodeParams.
struct hip_kernel_node {
  dim3 block;
  void **extra;
  void *function;
  dim3 grid;
  void **args;
  uint32_t shared;
};

enum { HIP_KERNEL_NODE = 0, HIP_CHILD_GRAPH_NODE = 4 };

struct hip_any_node {
  int type, reserved[3];
  union {
    struct hip_kernel_node kernel;
    void *child;
  };
};

// The names under which C++ programs call two of the launches.
#define EXT_MODULE_LAUNCH_CXX \
  _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j
#define HCC_MODULE_LAUNCH_CXX \
  _Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_

// Parameters that several functions share.
#define HOST_LAUNCH const void *function, dim3 grid, dim3 block, void **args
#define MODULE_LAUNCH void *function, uint32_t gx, uint32_t gy, uint32_t gz, uint32_t bx, uint32_t by, uint32_t bz
#define HCC_LAUNCH MODULE_LAUNCH, size_t shared, void *stream, void **args, void **extra, void *start, void *stop
#define CL_EVENTS uint32_t waits, void *const *wait_list, void **event
#define CL_QUERY uint32_t what, size_t room, void *value, size_t *size

// The functions that the probe wraps, each as X(library, result, name, parameters...).
#define WRAPPED(X)                                                                                                     \
  X(HIP, int, hipLaunchKernel, HOST_LAUNCH, size_t shared, void *stream)                                               \
  X(HIP, int, hipLaunchKernel_spt, HOST_LAUNCH, size_t shared, void *stream)                                           \
  X(HIP, int, hipExtLaunchKernel, HOST_LAUNCH, size_t shared, void *stream, void *start, void *stop, int flags)        \
  X(HIP, int, hipLaunchCooperativeKernel, HOST_LAUNCH, uint32_t shared, void *stream)                                  \
  X(HIP, int, hipLaunchCooperativeKernel_spt, HOST_LAUNCH, uint32_t shared, void *stream)                              \
  X(HIP, int, hipModuleLaunchKernel, MODULE_LAUNCH, uint32_t shared, void *stream, void **args, void **extra)          \
  X(HIP, int, hipModuleLaunchCooperativeKernel, MODULE_LAUNCH, uint32_t shared, void *stream, void **args)             \
  X(HIP, int, hipExtModuleLaunchKernel, HCC_LAUNCH, uint32_t flags)                                                    \
  X(HIP, int, EXT_MODULE_LAUNCH_CXX, HCC_LAUNCH, uint32_t flags)                                                       \
  X(HIP, int, hipHccModuleLaunchKernel, HCC_LAUNCH)                                                                    \
  X(HIP, int, HCC_MODULE_LAUNCH_CXX, HCC_LAUNCH)                                                                       \
  X(HIP, int, hipLaunchKernelExC, const struct hip_config *config, const void *function, void **args)                  \
  X(HIP, int, hipDrvLaunchKernelEx, const struct hip_config *config, void *function, void **args, void **extra)        \
  X(HIP, int, hipGraphLaunch, void *graph, void *stream)                                                               \
  X(HIP, int, hipGraphLaunch_spt, void *graph, void *stream)                                                           \
  X(HIP, int, hipGraphInstantiate, void **exec, void *graph, void **failed_node, char *log, size_t room)               \
  X(HIP, int, hipGraphInstantiateWithFlags, void **exec, void *graph, uint64_t flags)                                  \
  X(HIP, int, hipGraphInstantiateWithParams, void **exec, void *graph, void *params)                                   \
  X(HIP, int, hipGraphExecUpdate, void *exec, void *graph, void **failed_node, int *result)                            \
  X(HIP, int, hipGraphExecKernelNodeSetParams, void *exec, void *node, const struct hip_kernel_node *params)           \
  X(HIP, int, hipGraphExecChildGraphNodeSetParams, void *exec, void *node, void *child)                                \
  X(HIP, int, hipGraphExecNodeSetParams, void *exec, void *node, const struct hip_any_node *params)                    \
  X(HIP, int, hipGraphNodeSetEnabled, void *exec, void *node, uint32_t enabled)                                        \
  X(HIP, int, hipGraphExecDestroy, void *exec)                                                                         \
  X(HIP, int, hipConfigureCall, dim3 grid, dim3 block, size_t shared, void *stream)                                    \
  X(HIP, int, hipLaunchByPtr, const void *function)                                                                    \
  X(HIP, int, hipLaunchCooperativeKernelMultiDevice, struct hip_host_params *list, int n, uint32_t flags)              \
  X(HIP, int, hipExtLaunchMultiKernelMultiDevice, struct hip_host_params *list, int n, uint32_t flags)                 \
  X(HIP, int, hipModuleLaunchCooperativeKernelMultiDevice, struct hip_module_params *list, uint32_t n, uint32_t flags) \
  X(HIP, int, hipInit, uint32_t flags)                                                                                 \
  X(HIP, int, hipGetDeviceCount, int *count)                                                                           \
  X(HIP, int, hipDeviceReset, void)                                                                                    \
  X(HIP, int, hipModuleUnload, void *module)                                                                           \
  X(HIP, int, hipLibraryUnload, void *library)                                                                         \
  X(HIP, void, __hipUnregisterFatBinary, void *modules)                                                                \
  X(HIP, int, hipStreamDestroy, void *stream)                                                                          \
  X(HIP, int, hipExtStreamCreateWithCUMask, void **stream, uint32_t words, const uint32_t *mask)                       \
  X(HIP, int, hipStreamBeginCapture, void *stream, int mode)                                                           \
  X(HIP, int, hipStreamBeginCapture_spt, void *stream, int mode)                                                       \
  X(HIP, int, hipStreamBeginCaptureToGraph, void *stream, void *graph, void *nodes, void *edges, size_t n, int mode)   \
  X(HIP, int, hipStreamEndCapture, void *stream, void **graph)                                                         \
  X(HIP, int, hipStreamEndCapture_spt, void *stream, void **graph)                                                     \
  X(HIP, int, hipGetProcAddress, const char *name, void **found, int version, uint64_t flags, int *status)             \
  X(HIP, int, hipGetProcAddress_spt, const char *name, void **found, int version, uint64_t flags, int *status)         \
  X(HIP, int, hipGetDriverEntryPoint, const char *name, void **found, uint64_t flags, int *status)                     \
  X(HIP, int, hipGetDriverEntryPoint_spt, const char *name, void **found, uint64_t flags, int *status)                 \
  X(HSA, int, hsa_init, void)                                                                                          \
  X(HIPDNN, int, hipdnnBackendExecute, void *handle, void *plan, void *variant_pack)                                   \
  X(HIPDNN, int, hipdnnBackendDestroyDescriptor, void *descriptor)                                                     \
  X(OPENCL, int, clGetPlatformIDs, uint32_t room, void **platforms, uint32_t *count)                                   \
  X(OPENCL, int, clGetDeviceIDs, void *platform, uint64_t type, uint32_t room, void **devices, uint32_t *count)        \
  X(OPENCL, void *, clCreateCommandQueue, void *context, void *device, uint64_t properties, int *error)                \
  X(OPENCL, void *, clCreateCommandQueueWithProperties, void *context, void *device, const uint64_t *properties,       \
    int *error)                                                                                                        \
  X(OPENCL, int, clReleaseKernel, void *kernel)                                                                        \
  X(OPENCL, int, clEnqueueNDRangeKernel, void *queue, void *kernel, uint32_t dimensions, const size_t *offset,         \
    const size_t *global, const size_t *local, CL_EVENTS)                                                              \
  X(OPENCL, int, clEnqueueTask, void *queue, void *kernel, CL_EVENTS)

// The functions that the probe only calls.
#define CALLED(X)                                                                                               \
  X(HIP, int, hipGetDevice, int *ordinal)                                                                       \
  X(HIP, int, hipSetDevice, int ordinal)                                                                        \
  X(HIP, int, hipGetStreamDeviceId, void *stream)                                                               \
  X(HIP, int, hipStreamIsCapturing, void *stream, int *status)                                                  \
  X(HIP, int, hipThreadExchangeStreamCaptureMode, int *mode)                                                    \
  X(HIP, int, hipEventCreateWithFlags, void **event, uint32_t flags)                                            \
  X(HIP, int, hipEventRecord, void *event, void *stream)                                                        \
  X(HIP, int, hipEventElapsedTime, float *ms, void *start, void *stop)                                          \
  X(HIP, int, hipGraphGetNodes, void *graph, void **nodes, size_t *count)                                       \
  X(HIP, int, hipGraphNodeGetType, void *node, int *type)                                                       \
  X(HIP, int, hipGraphKernelNodeGetParams, void *node, struct hip_kernel_node *params)                          \
  X(HIP, int, hipGraphChildGraphNodeGetGraph, void *node, void **child)                                         \
  X(HIP, int, hipFuncGetAttributes, void *attributes, const void *function)                                     \
  X(HIP, const char *, hipKernelNameRef, const void *function)                                                  \
  X(HIP, const char *, hipKernelNameRefByPtr, const void *function, void *stream)                               \
  X(HIP, int, hipDeviceGetPCIBusId, char *address, int room, int ordinal)                                       \
  X(HIP, int, hipRuntimeGetVersion, int *version)                                                               \
  X(HIP, int, hipDeviceGetName, char *name, int room, int ordinal)                                              \
  X(HIP, int, hipDeviceTotalMem, size_t *bytes, int ordinal)                                                    \
  X(HIP, int, hipDeviceGetAttribute, int *value, int attribute, int ordinal)                                    \
  X(HIP, int, hipGetDeviceProperties, void *properties, int ordinal)                                            \
  X(HIP, int, hipGetDevicePropertiesR0600, void *properties, int ordinal)                                       \
  X(HIPDNN, int, hipdnnBackendGetAttribute, void *descriptor, int name, int type, int64_t room, int64_t *count, \
    void *value)                                                                                                \
  X(OPENCL, int, clGetPlatformInfo, void *platform, CL_QUERY)                                                   \
  X(OPENCL, int, clGetDeviceInfo, void *device, CL_QUERY)                                                       \
  X(OPENCL, int, clGetCommandQueueInfo, void *queue, CL_QUERY)                                                  \
  X(OPENCL, int, clGetKernelInfo, void *kernel, CL_QUERY)                                                       \
  X(OPENCL, int, clGetEventInfo, void *event, CL_QUERY)                                                         \
  X(OPENCL, int, clGetEventProfilingInfo, void *event, CL_QUERY)                                                \
  X(OPENCL, int, clRetainEvent, void *event)                                                                    \
  X(OPENCL, int, clReleaseEvent, void *event)

enum library { HIP, HSA, HIPDNN, OPENCL, LIBRARIES };

// What a wrapper returns when nothing is behind it.
enum {
  HIP_NOT_SUPPORTED = 801,
  HSA_ERROR = 0x1000,
  HIPDNN_NOT_INITIALIZED = 1,
  CL_INVALID_OPERATION = -59,
};
