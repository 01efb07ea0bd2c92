// The calls of standin_hip.c about the runtime and its devices.
#pragma once
#include "standin_state.h"

int hipGetLastError(void) {
  int error = last_error;
  last_error = 0;
  return error;
}

int hipInit(uint32_t flags) {
  ENTER;
  return leave(0);
}

int hipGetDeviceCount(int *count) {
  *count = 0;
  ENTER;
  *count = device_count;
  return leave(0);
}

int hipGetDevice(int *ordinal) {
  ENTER;
  *ordinal = current;
  return leave(0);
}

int hipSetDevice(int ordinal) {
  ENTER;
  REFUSE(ordinal >= device_count, INVALID_DEVICE);
  current = ordinal;
  return leave(0);
}

int hipDeviceReset(void) {
  ENTER;
  resets[current]++;
  return leave(0);
}

int hipRuntimeGetVersion(int *version) {
  ENTER;
  *version = release * 10000000 + 300000;
  return leave(0);
}

int hipDeviceGetPCIBusId(char *address, int room, int ordinal) {
  ENTER;
  snprintf(address, room, "%s", addresses[ordinal]);
  return leave(0);
}

int hipDeviceGetName(char *name, int room, int ordinal) {
  ENTER;
  snprintf(name, room, "stand-in");
  return leave(0);
}

int hipDeviceGetAttribute(int *value, int attribute, int ordinal) {
  ENTER;
  REFUSE(attribute != 87, INVALID_VALUE);
  *value = 64;
  return leave(0);
}

int hipDeviceSynchronize(void) {
  ENTER;
  struct stream *defaults[] = {find(NULL), find((void *)2)};
  int64_t until = 0;
  for (int i = 0; i < STREAMS + 2; i++) {
    struct stream *s = i < STREAMS ? &streams[i] : defaults[i - STREAMS];
    if (s->device == current && s->busy_until > until) {
      until = s->busy_until;
    }
  }
  leave(0);
  while (now() < until) {
    usleep(100);
  }
  return 0;
}
