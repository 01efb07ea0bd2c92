// Follows the start of OpenCL, and describes its devices. OpenCL has no last error, so any thread may ask.
#include "probe.h"

enum {
  PLATFORM_NAME = 0x0902, TYPE_GPU = 4, DEVICE_NOT_FOUND = -1,
  COMPUTE_UNITS = 0x1002, WORK_GROUP_SIZE = 0x1004, WORK_ITEM_SIZES = 0x1005, CLOCK_MHZ = 0x100C,
  GLOBAL_MEM_SIZE = 0x101F, LOCAL_MEM_SIZE = 0x1023, NAME = 0x102B, PLATFORM = 0x1031, PCI_BUS_INFO_KHR = 0x410F,
  WORK_GROUP_SIZE_AMD = 0x4031, TOPOLOGY_AMD = 0x4037, BOARD_NAME_AMD = 0x4038, WAVEFRONT_WIDTH_AMD = 0x4043,
  LOCAL_MEM_PER_CU_AMD = 0x4047,
  ROOM = MAX_DEVICES - FIRST_OPENCL_DEVICE,
};

static void *handles[ROOM];  // under shared_lock
static int handle_count;

static bool ask(void *device, uint32_t what, size_t room, void *value) {
  return real.clGetDeviceInfo && !real.clGetDeviceInfo(device, what, room, value, NULL);
}

// Numbers are 4 or 8 bytes wide, lowest first.
static int64_t number(void *device, uint32_t what) {
  int64_t value = 0;
  return ask(device, what, sizeof value, &value) ? value : -1;
}

static void describe(void *handle, struct wire_device *device) {
  int64_t *p = device->properties, mhz = number(handle, CLOCK_MHZ);
  p[GLOBAL_MEMORY] = number(handle, GLOBAL_MEM_SIZE);
  p[SHARED_PER_BLOCK] = number(handle, LOCAL_MEM_SIZE);
  p[SHARED_PER_MULTIPROCESSOR] = number(handle, LOCAL_MEM_PER_CU_AMD);
  p[WARP_SIZE] = number(handle, WAVEFRONT_WIDTH_AMD);
  p[MULTIPROCESSORS] = number(handle, COMPUTE_UNITS);
  p[CLOCK_KHZ] = mhz < 0 ? -1 : mhz * 1000;
  if ((p[THREADS_PER_BLOCK] = number(handle, WORK_GROUP_SIZE_AMD)) < 0) p[THREADS_PER_BLOCK] = number(handle, WORK_GROUP_SIZE);
  size_t sizes[3];
  if (ask(handle, WORK_ITEM_SIZES, sizeof sizes, sizes)) p[BLOCK_X] = sizes[0], p[BLOCK_Y] = sizes[1], p[BLOCK_Z] = sizes[2];
  // AMD's devices have their target as their name.
  bool amd = ask(handle, BOARD_NAME_AMD, sizeof device->name - 1, device->name);
  ask(handle, NAME, sizeof device->name - 1, amd ? device->arch : device->name);
  uint32_t pci[4];
  uint8_t topology[24];
  if (ask(handle, PCI_BUS_INFO_KHR, sizeof pci, pci))
    device->pci_domain = pci[0], device->pci_bus = pci[1], device->pci_device = pci[2], device->pci_function = pci[3];
  else if (ask(handle, TOPOLOGY_AMD, sizeof topology, topology) && topology[0] == 1)
    device->pci_bus = topology[21], device->pci_device = topology[22], device->pci_function = topology[23];
}

static int add(void *handle, int ordinal) {
  pthread_mutex_lock(&shared_lock);
  int i = 0;
  while (i < handle_count && handles[i] != handle) i++;
  bool new = i == handle_count && i < ROOM;
  if (new) handles[handle_count++] = handle;
  pthread_mutex_unlock(&shared_lock);
  if (i == ROOM) return -1;
  struct device *device = &devices[FIRST_OPENCL_DEVICE + i];
  if (new) {
    device->description = unknown_device(API_OPENCL, FIRST_OPENCL_DEVICE + i);
    device->description.ordinal = ordinal;
    describe(handle, &device->description);
    device->described = true;
  }
  return FIRST_OPENCL_DEVICE + i;
}

// Only the list of AMD's platform says which GPUs the process sees.
static void list_devices(void *platform) {
  char name[64] = "";
  if (runtimes[API_OPENCL].listed || !real.clGetPlatformInfo || real.clGetPlatformInfo(platform, PLATFORM_NAME, sizeof name, name, NULL) ||
      strcmp(name, "AMD Accelerated Parallel Processing"))
    return;
  void *found[ROOM];
  uint32_t count = 0;
  int status = real.clGetDeviceIDs(platform, TYPE_GPU, ROOM, found, &count);
  if (status && status != DEVICE_NOT_FOUND) return;
  count = status ? 0 : count < ROOM ? count : ROOM;
  for (uint32_t i = 0; i < count; i++) add(found[i], i);
  runtimes[API_OPENCL].listed = 1 + count;
}

int opencl_device(void *handle) {
  void *platform;
  runtime_starting(API_OPENCL);
  if (ask(handle, PLATFORM, sizeof platform, &platform)) list_devices(platform);
  int index = add(handle, -1);
  runtime_started(API_OPENCL);
  return index;
}

int clGetPlatformIDs(uint32_t room, void **platforms, uint32_t *count) {
  if (!BOUND(OPENCL, clGetPlatformIDs)) return CL_INVALID_OPERATION;
  runtime_starting(API_OPENCL);
  return real.clGetPlatformIDs(room, platforms, count);
}

int clGetDeviceIDs(void *platform, uint64_t type, uint32_t room, void **found, uint32_t *count) {
  if (!BOUND(OPENCL, clGetDeviceIDs)) return CL_INVALID_OPERATION;
  runtime_starting(API_OPENCL);
  int status = real.clGetDeviceIDs(platform, type, room, found, count);
  if (status && status != DEVICE_NOT_FOUND) return status;
  list_devices(platform);
  runtime_started(API_OPENCL);
  return status;
}
