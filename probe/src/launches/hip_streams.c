#include "launches/hip_streams.h"

int hip_stream_device(void *handle) {
  int ordinal = real.hipGetStreamDeviceId ? real.hipGetStreamDeviceId(handle) : hip_current_device();
  return ordinal < FIRST_OPENCL_DEVICE ? ordinal : -1;
}
