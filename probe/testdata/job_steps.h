// What the scenarios of job.c share.
#pragma once
#include "test_hip.h"

#define US 1000
#define HIP_PER_THREAD ((void *)2)
#define KERNEL(name) test_kernel(name, 100 * US)

int standin_begin_capture(void *stream);
void *standin_plan(int64_t engine, void *kernel);

static void *new_stream(int device) {
  void *stream;
  OK(hipSetDevice(device));
  OK(hipStreamCreate(&stream));
  OK(hipSetDevice(0));
  return stream;
}

// Lets the test act in the middle of a job.
static void pause_for_test(void) {
  puts("paused");
  fflush(stdout);
  getchar();
}

static void steady(void) {
  launch(KERNEL("_Z6steadyPfi"), NULL, 100);
}
