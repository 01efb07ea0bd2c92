// Follows the HIP runtime: its start, its devices, its captures and the end of its handles.
#include "probe.h"

#include <stdio.h>

_Atomic int hip_captures;

#define REQUIRE(name) \
  if (!BOUND(HIP, name)) return HIP_NOT_SUPPORTED

#define STARTS_HIP(call)                  \
  bool first = runtime_starting(API_HIP); \
  int status = call;                      \
  if (first) runtime_started(API_HIP);    \
  return status

// Any of hundreds of calls starts HIP, and all do so through here.
int hsa_init(void) {
  if (!BOUND(HSA, hsa_init)) return HSA_ERROR;
  if (!symbols_called_by_hip(__builtin_return_address(0))) return real.hsa_init();
  STARTS_HIP(real.hsa_init());
}

int hipInit(uint32_t flags) {
  REQUIRE(hipInit);
  STARTS_HIP(real.hipInit(flags));
}

int hipGetDeviceCount(int *count) {
  REQUIRE(hipGetDeviceCount);
  STARTS_HIP(real.hipGetDeviceCount(count));
}

// hipDeviceProp_t changed in 6.0. Only gcnArchName is read from it, as no attribute has that.
static void read_arch(struct wire_device *device) {
  _Alignas(8) char properties[4096] = {0};
  __auto_type get = real.hipGetDevicePropertiesR0600 ? real.hipGetDevicePropertiesR0600 : real.hipGetDeviceProperties;
  const char *arch = properties + (real.hipGetDevicePropertiesR0600 ? 1160 : 396);
  if (get && !get(properties, device->ordinal) && !strncmp(arch, "gfx", 3)) memcpy(device->arch, arch, sizeof device->arch - 1);
}

static void describe(int ordinal) {
  static const int attributes[PROPERTIES] = {
      [SHARED_PER_BLOCK] = 74, [SHARED_PER_MULTIPROCESSOR] = 10002, [WARP_SIZE] = 87, [THREADS_PER_BLOCK] = 56,
      [BLOCK_X] = 26, [BLOCK_Y] = 27, [BLOCK_Z] = 28, [GRID_X] = 29, [GRID_Y] = 30, [GRID_Z] = 31,
      [CLOCK_KHZ] = 5, [MULTIPROCESSORS] = 63};
  struct wire_device *device = &devices[ordinal].description;
  *device = unknown_device(API_HIP, ordinal);
  device->ordinal = ordinal;
  int value;
  for (int i = 0; i < PROPERTIES && real.hipDeviceGetAttribute; i++)
    if (attributes[i] && !real.hipDeviceGetAttribute(&value, attributes[i], ordinal)) device->properties[i] = value;
  size_t bytes;
  if (real.hipDeviceTotalMem && !real.hipDeviceTotalMem(&bytes, ordinal)) device->properties[GLOBAL_MEMORY] = bytes;
  if (real.hipRuntimeGetVersion && !real.hipRuntimeGetVersion(&value)) device->hip_version = value;
  if (real.hipDeviceGetName) real.hipDeviceGetName(device->name, sizeof device->name - 1, ordinal);
  char address[64] = "";
  if (real.hipDeviceGetPCIBusId && !real.hipDeviceGetPCIBusId(address, sizeof address - 1, ordinal))
    sscanf(address, "%x:%x:%x.%x", (unsigned *)&device->pci_domain, (unsigned *)&device->pci_bus,
           (unsigned *)&device->pci_device, (unsigned *)&device->pci_function);
  read_arch(device);
  devices[ordinal].described = true;
}

// hip_list_devices runs on the reporter, where no failure reaches the job's last error.
void hip_list_devices(void) {
  static THREAD_LOCAL bool done;
  struct runtime *hip = &runtimes[API_HIP];
  if (done || !hip->started || runtimes_gone) return;
  done = true;
  int count = 0, relaxed = 2;  // in any other mode, this thread's calls could invalidate the job's captures
  if (real.hipThreadExchangeStreamCaptureMode) real.hipThreadExchangeStreamCaptureMode(&relaxed);
  if (hip->listed || !real.hipGetDeviceCount) return;
  if (real.hipGetDeviceCount(&count) || count < 0) count = 0;
  if (count > FIRST_OPENCL_DEVICE) count = FIRST_OPENCL_DEVICE;
  for (int ordinal = 0; ordinal < count && !runtimes_gone; ordinal++) describe(ordinal);
  if (!runtimes_gone) hip->listed = 1 + count;
}

int hipDeviceReset(void) {
  REQUIRE(hipDeviceReset);
  int device;
  if (!runtimes[API_HIP].started || !real.hipGetDevice || real.hipGetDevice(&device) || device >= FIRST_OPENCL_DEVICE)
    return real.hipDeviceReset();
  session_settle();
  pthread_mutex_lock(&runtime_lock);
  timings_abandon(device);
  cache_invalidate();
  int status = real.hipDeviceReset();
  pthread_mutex_unlock(&runtime_lock);
  return status;
}

int hipStreamDestroy(void *stream) {
  REQUIRE(hipStreamDestroy);
  stream_destroyed(stream);
  return real.hipStreamDestroy(stream);
}

int hipModuleUnload(void *module) {
  REQUIRE(hipModuleUnload);
  cache_invalidate();
  return real.hipModuleUnload(module);
}

int hipLibraryUnload(void *library) {
  REQUIRE(hipLibraryUnload);
  cache_invalidate();
  return real.hipLibraryUnload(library);
}

void __hipUnregisterFatBinary(void *modules) {
  cache_invalidate();
  if (BOUND(HIP, __hipUnregisterFatBinary)) real.__hipUnregisterFatBinary(modules);
}

// Counting too many captures only costs time, so the count rises before one begins and falls after it has ended.
#define BEGIN_CAPTURE(name, ...)         \
  REQUIRE(name);                         \
  hip_captures++;                        \
  int status = real.name(__VA_ARGS__);   \
  hip_captures -= status != 0;           \
  return status

// A capture that the job spoiled ends too, with one of these errors.
enum { CAPTURE_INVALIDATED = 901, CAPTURE_UNJOINED = 904 };
#define END_CAPTURE(name)                \
  REQUIRE(name);                         \
  int status = real.name(stream, graph); \
  if (hip_captures > 0) hip_captures -= !status || status == CAPTURE_INVALIDATED || status == CAPTURE_UNJOINED; \
  return status

int hipStreamBeginCapture(void *stream, int mode) { BEGIN_CAPTURE(hipStreamBeginCapture, stream, mode); }
int hipStreamBeginCapture_spt(void *stream, int mode) { BEGIN_CAPTURE(hipStreamBeginCapture_spt, stream, mode); }
int hipStreamBeginCaptureToGraph(void *stream, void *graph, void *nodes, void *edges, size_t n, int mode) {
  BEGIN_CAPTURE(hipStreamBeginCaptureToGraph, stream, graph, nodes, edges, n, mode);
}
int hipStreamEndCapture(void *stream, void **graph) { END_CAPTURE(hipStreamEndCapture); }
int hipStreamEndCapture_spt(void *stream, void **graph) { END_CAPTURE(hipStreamEndCapture_spt); }
