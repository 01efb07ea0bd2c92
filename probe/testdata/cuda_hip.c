// Forwards the HIP calls that the probe and stream.c make to NVIDIA's driver, to measure the probe on a real GPU.
#include "test_hip.h"

#include <pthread.h>

// Every function of the driver returns 0 for success, and "not ready" is 600 as in HIP.
int cuInit(), cuDevicePrimaryCtxRetain(), cuCtxSetCurrent(), cuCtxSynchronize(), cuModuleLoadData(),
    cuModuleGetFunction(), cuModuleGetGlobal_v2(), cuMemcpyDtoH_v2(), cuLaunchKernel(), cuStreamCreate(),
    cuStreamIsCapturing(), cuEventCreate(), cuEventRecord(), cuEventElapsedTime(), cuDeviceGetName(),
    cuDeviceGetPCIBusId();

// Spins for its argument's nanoseconds, and adds the time that it saw pass to `busy`.
static const char ptx[] =
    ".version 7.0\n.target sm_70\n.address_size 64\n"
    ".visible .global .u64 busy;\n"
    ".visible .entry spin(.param .u64 ns) {\n"
    "  .reg .u64 wanted, began, passed; .reg .pred again;\n"
    "  mov.u64 began, %globaltimer; ld.param.u64 wanted, [ns];\n"
    "wait:\n"
    "  mov.u64 passed, %globaltimer; sub.u64 passed, passed, began; setp.lt.u64 again, passed, wanted; @again bra "
    "wait;\n"
    "  red.global.add.u64 [busy], passed; ret;\n"
    "}\n";

struct kernel {
  char *name;
  int64_t ns;
};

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
  struct kernel *k = malloc(sizeof *k);
  *k = (struct kernel){strdup(name), ns};
  return k;
}

int64_t test_busy_ns(void) {
  uint64_t address;
  int64_t ns;
  OK(cuModuleGetGlobal_v2(&address, NULL, module, "busy"));
  OK(cuMemcpyDtoH_v2(&ns, address, sizeof ns));
  return ns;
}

int hipLaunchKernel(HOST_LAUNCH, size_t shared, void *stream) {
  enter();
  return cuLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&((struct kernel *)function)->ns}, NULL);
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
