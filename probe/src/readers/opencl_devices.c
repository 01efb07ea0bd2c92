#include "readers/opencl_devices.h"

#include <string.h>

#include "base/locks.h"
#include "base/macros.h"
#include "libraries/real.h"
#include "state/runtimes.h"

// OpenCL's constants.
enum {
  PLATFORM_NAME = 0x0902,
  TYPE_GPU = 4,
  COMPUTE_UNITS = 0x1002,
  WORK_GROUP_SIZE = 0x1004,
  WORK_ITEM_SIZES = 0x1005,
  CLOCK_MHZ = 0x100C,
  GLOBAL_MEM_SIZE = 0x101F,
  LOCAL_MEM_SIZE = 0x1023,
  NAME = 0x102B,
  PLATFORM = 0x1031,
  PCI_BUS_INFO_KHR = 0x410F,
  WORK_GROUP_SIZE_AMD = 0x4031,
  TOPOLOGY_AMD = 0x4037,
  BOARD_NAME_AMD = 0x4038,
  WAVEFRONT_WIDTH_AMD = 0x4043,
  LOCAL_MEM_PER_CU_AMD = 0x4047,
  TOPOLOGY_TYPE_PCIE_AMD = 1,
};

enum { MAX_OPENCL_DEVICES = MAX_DEVICES - FIRST_OPENCL_DEVICE };

static void *handles[MAX_OPENCL_DEVICES];  // under shared_lock
static int handle_count;

static bool ask(void *handle, uint32_t what, size_t room, void *value) {
  return real.clGetDeviceInfo && real.clGetDeviceInfo(handle, what, room, value, NULL) == 0;
}

// Numbers are 4 or 8 bytes wide, lowest first. An unknown one is -1.
static int64_t ask_number(void *handle, uint32_t what) {
  int64_t value = 0;
  return ask(handle, what, sizeof value, &value) ? value : -1;
}

static void read_properties(void *handle, int64_t *properties) {
  int64_t mhz = ask_number(handle, CLOCK_MHZ);
  properties[CLOCK_KHZ] = mhz < 0 ? -1 : mhz * 1000;
  properties[GLOBAL_MEMORY] = ask_number(handle, GLOBAL_MEM_SIZE);
  properties[SHARED_PER_BLOCK] = ask_number(handle, LOCAL_MEM_SIZE);
  properties[SHARED_PER_MULTIPROCESSOR] = ask_number(handle, LOCAL_MEM_PER_CU_AMD);
  properties[WARP_SIZE] = ask_number(handle, WAVEFRONT_WIDTH_AMD);
  properties[MULTIPROCESSORS] = ask_number(handle, COMPUTE_UNITS);

  properties[THREADS_PER_BLOCK] = ask_number(handle, WORK_GROUP_SIZE_AMD);
  if (properties[THREADS_PER_BLOCK] < 0) {
    properties[THREADS_PER_BLOCK] = ask_number(handle, WORK_GROUP_SIZE);
  }

  size_t sizes[3];
  if (ask(handle, WORK_ITEM_SIZES, sizeof sizes, sizes)) {
    properties[BLOCK_X] = sizes[0];
    properties[BLOCK_Y] = sizes[1];
    properties[BLOCK_Z] = sizes[2];
  }
}

// AMD's devices have a board name, and give their target as their name.
static void read_names(void *handle, struct wire_device *device) {
  bool amd = ask(handle, BOARD_NAME_AMD, sizeof device->name - 1, device->name);
  ask(handle, NAME, sizeof device->name - 1, amd ? device->arch : device->name);
}

static void read_address(void *handle, struct wire_device *device) {
  uint32_t pci[4];
  if (ask(handle, PCI_BUS_INFO_KHR, sizeof pci, pci)) {
    device->pci_domain = pci[0];
    device->pci_bus = pci[1];
    device->pci_device = pci[2];
    device->pci_function = pci[3];
    return;
  }

  // AMD's own query tells no domain.
  uint8_t topology[24];
  if (ask(handle, TOPOLOGY_AMD, sizeof topology, topology) && topology[0] == TOPOLOGY_TYPE_PCIE_AMD) {
    device->pci_bus = topology[21];
    device->pci_device = topology[22];
    device->pci_function = topology[23];
  }
}

static void describe(void *handle, int index, int ordinal) {
  struct wire_device *device = &devices[index].description;
  *device = unknown_device(API_OPENCL, index);
  device->ordinal = ordinal;

  read_properties(handle, device->properties);
  read_names(handle, device);
  read_address(handle, device);

  devices[index].described = true;
}

static int find_or_add(void *handle, int ordinal) {
  pthread_mutex_lock(&shared_lock);
  int i = 0;
  while (i < handle_count && handles[i] != handle) {
    i++;
  }
  bool is_new = i == handle_count && i < MAX_OPENCL_DEVICES;
  if (is_new) {
    handles[i] = handle;
    handle_count++;
  }
  pthread_mutex_unlock(&shared_lock);

  if (i == MAX_OPENCL_DEVICES) {
    return -1;
  }
  if (is_new) {
    describe(handle, FIRST_OPENCL_DEVICE + i, ordinal);
  }
  return FIRST_OPENCL_DEVICE + i;
}

static bool is_amd(void *platform) {
  char name[64] = "";
  if (!real.clGetPlatformInfo || real.clGetPlatformInfo(platform, PLATFORM_NAME, sizeof name, name, NULL) != 0) {
    return false;
  }
  return strcmp(name, "AMD Accelerated Parallel Processing") == 0;
}

void opencl_devices_list(void *platform) {
  if (runtimes[API_OPENCL].listed || !is_amd(platform)) {
    return;
  }

  void *found[MAX_OPENCL_DEVICES];
  uint32_t count = 0;
  int status = real.clGetDeviceIDs(platform, TYPE_GPU, MAX_OPENCL_DEVICES, found, &count);
  if (status == CL_DEVICE_NOT_FOUND) {
    count = 0;
  } else if (status != 0) {
    return;
  }

  count = MIN(count, MAX_OPENCL_DEVICES);
  for (uint32_t ordinal = 0; ordinal < count; ordinal++) {
    find_or_add(found[ordinal], ordinal);
  }
  runtimes[API_OPENCL].listed = 1 + count;
}

int opencl_device_index(void *handle) {
  // Listing comes first, as it gives the device its ordinal.
  void *platform;
  if (ask(handle, PLATFORM, sizeof platform, &platform)) {
    opencl_devices_list(platform);
  }
  return find_or_add(handle, -1);
}
