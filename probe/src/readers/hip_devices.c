#include "readers/hip_devices.h"

#include <string.h>

#include "base/macros.h"
#include "base/old_glibc.h"
#include "libraries/real.h"
#include "state/runtimes.h"

enum {
  CAPTURE_MODE_RELAXED = 2,
  // Where gcnArchName lies in hipDeviceProp_t, which changed in 6.0.
  ARCH_OFFSET_BEFORE_6 = 396,
  ARCH_OFFSET_SINCE_6 = 1160,
};

// The hipDeviceAttribute_t of each property that has one.
static const int attributes[PROPERTIES] = {
    [SHARED_PER_BLOCK] = 74, [SHARED_PER_MULTIPROCESSOR] = 10002,
    [WARP_SIZE] = 87,        [THREADS_PER_BLOCK] = 56,
    [BLOCK_X] = 26,          [BLOCK_Y] = 27,
    [BLOCK_Z] = 28,          [GRID_X] = 29,
    [GRID_Y] = 30,           [GRID_Z] = 31,
    [CLOCK_KHZ] = 5,         [MULTIPROCESSORS] = 63,
};

static void read_properties(struct wire_device *device) {
  for (int i = 0; i < PROPERTIES && real.hipDeviceGetAttribute; i++) {
    int value;
    if (attributes[i] && real.hipDeviceGetAttribute(&value, attributes[i], device->ordinal) == 0) {
      device->properties[i] = value;
    }
  }

  size_t bytes;
  if (real.hipDeviceTotalMem && real.hipDeviceTotalMem(&bytes, device->ordinal) == 0) {
    device->properties[GLOBAL_MEMORY] = bytes;
  }
}

static void read_address(struct wire_device *device) {
  char address[64] = "";
  if (!real.hipDeviceGetPCIBusId || real.hipDeviceGetPCIBusId(address, sizeof address - 1, device->ordinal) != 0) {
    return;
  }
  old_sscanf(address, "%x:%x:%x.%x", (unsigned *)&device->pci_domain, (unsigned *)&device->pci_bus,
             (unsigned *)&device->pci_device, (unsigned *)&device->pci_function);
}

// Only gcnArchName is read from hipDeviceProp_t, as no attribute has that.
static void read_arch(struct wire_device *device) {
  bool since_6 = real.hipGetDevicePropertiesR0600 != NULL;
  int (*get_properties)(void *, int) = since_6 ? real.hipGetDevicePropertiesR0600 : real.hipGetDeviceProperties;
  _Alignas(8) char properties[4096] = {0};
  if (!get_properties || get_properties(properties, device->ordinal) != 0) {
    return;
  }

  const char *arch = properties + (since_6 ? ARCH_OFFSET_SINCE_6 : ARCH_OFFSET_BEFORE_6);
  if (strncmp(arch, "gfx", 3) == 0) {
    memcpy(device->arch, arch, sizeof device->arch - 1);
  }
}

static void describe(int ordinal) {
  struct wire_device *device = &devices[ordinal].description;
  *device = unknown_device(API_HIP, ordinal);
  device->ordinal = ordinal;

  read_properties(device);
  int version;
  if (real.hipRuntimeGetVersion && real.hipRuntimeGetVersion(&version) == 0) {
    device->hip_version = version;
  }
  if (real.hipDeviceGetName) {
    real.hipDeviceGetName(device->name, sizeof device->name - 1, ordinal);
  }
  read_address(device);
  read_arch(device);

  devices[ordinal].described = true;
}

static int count_devices(void) {
  int count = 0;
  if (real.hipGetDeviceCount(&count) != 0 || count < 0) {
    return 0;
  }
  return MIN(count, FIRST_OPENCL_DEVICE);
}

void hip_devices_list(void) {
  static THREAD_LOCAL bool done;  // a forked child's reporter needs the capture mode too
  struct runtime *hip = &runtimes[API_HIP];
  if (done || !hip->started || runtimes_gone) {
    return;
  }
  done = true;

  // In any other mode, this thread's calls could invalidate the job's captures.
  int mode = CAPTURE_MODE_RELAXED;
  if (real.hipThreadExchangeStreamCaptureMode) {
    real.hipThreadExchangeStreamCaptureMode(&mode);
  }

  if (hip->listed || !real.hipGetDeviceCount) {
    return;
  }
  int count = count_devices();
  for (int ordinal = 0; ordinal < count && !runtimes_gone; ordinal++) {
    describe(ordinal);
  }
  if (!runtimes_gone) {
    hip->listed = 1 + count;
  }
}
