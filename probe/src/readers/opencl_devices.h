// Describes OpenCL's devices. OpenCL has no last error, so any thread may ask.
#pragma once

// What clGetDeviceIDs returns for a platform with no device of the wanted type.
enum { CL_DEVICE_NOT_FOUND = -1 };

// opencl_devices_list describes a platform's GPUs, once. It skips all platforms but AMD's, as only that one's list
// says which GPUs the process sees.
void opencl_devices_list(void *platform);

// opencl_device_index returns a device's index in `devices`, and describes it if it is new. It returns -1 if there
// is no room.
int opencl_device_index(void *handle);
