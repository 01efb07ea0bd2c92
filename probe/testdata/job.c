// Jobs for the probe to watch: job SCENARIO. Each aborts if the probe changes what HIP tells it.
#include "job_lifetimes.h"
#include "job_steps.h"

#include <poll.h>
#include <pthread.h>

static void every_call(void) {
  void *s = new_stream(0), *other = new_stream(1);
  struct hip_config config = {GRID, BLOCK, 0, s};
  OK(hipLaunchKernel(KERNEL("hipLaunchKernel"), GRID, BLOCK, NULL, 0, s));
  OK(hipLaunchKernel_spt(KERNEL("hipLaunchKernel_spt"), GRID, BLOCK, NULL, 0, NULL));
  OK(hipLaunchKernel(KERNEL("legacy stream"), GRID, BLOCK, NULL, 0, (void *)1));
  OK(hipExtLaunchKernel(KERNEL("hipExtLaunchKernel"), GRID, BLOCK, NULL, 0, s, NULL, NULL, 0));
  OK(hipLaunchCooperativeKernel(KERNEL("hipLaunchCooperativeKernel"), GRID, BLOCK, NULL, 0, s));
  OK(hipLaunchCooperativeKernel_spt(KERNEL("hipLaunchCooperativeKernel_spt"), GRID, BLOCK, NULL, 0, NULL));
  OK(hipModuleLaunchKernel(KERNEL("hipModuleLaunchKernel"), 4, 3, 2, 64, 2, 1, 0, s, NULL, NULL));
  OK(hipModuleLaunchCooperativeKernel(KERNEL("hipModuleLaunchCooperativeKernel"), 4, 3, 2, 64, 2, 1, 0, s, NULL));
  OK(hipExtModuleLaunchKernel(KERNEL("hipExtModuleLaunchKernel"), 256, 6, 2, 64, 2, 1, 0, s, NULL, NULL, NULL, NULL,
                              0));
  OK(EXT_MODULE_LAUNCH_CXX(KERNEL("C++ Ext"), 256, 6, 2, 64, 2, 1, 0, s, NULL, NULL, NULL, NULL, 0));
  OK(hipHccModuleLaunchKernel(KERNEL("hipHccModuleLaunchKernel"), 256, 6, 2, 64, 2, 1, 0, s, NULL, NULL, NULL, NULL));
  OK(HCC_MODULE_LAUNCH_CXX(KERNEL("C++ Hcc"), 256, 6, 2, 64, 2, 1, 0, s, NULL, NULL, NULL, NULL));
  OK(hipLaunchKernelExC(&config, KERNEL("hipLaunchKernelExC"), NULL));
  OK(hipDrvLaunchKernelEx(&config, KERNEL("hipDrvLaunchKernelEx"), NULL, NULL));
  OK(hipConfigureCall(GRID, BLOCK, 0, s));
  OK(hipLaunchByPtr(KERNEL("hipLaunchByPtr")));
  void *unseen;  // a graph that the probe has not seen instantiated
  OK(hipStreamBeginCapture(s, 0));
  launch(KERNEL("in a graph"), s, 1);
  OK(hipStreamEndCapture(s, &unseen));
  OK(hipGraphLaunch(unseen, s));
  OK(hipGraphLaunch_spt(unseen, NULL));
  void *k = KERNEL("multi-device");
  struct hip_host_params hosts[] = {{k, GRID, BLOCK, NULL, 0, s}, {k, GRID, BLOCK, NULL, 0, other}};
  struct hip_module_params modules[] = {{k, GRID, BLOCK, 0, s, NULL}, {k, GRID, BLOCK, 0, other, NULL}};
  OK(hipLaunchCooperativeKernelMultiDevice(hosts, 2, 0));
  OK(hipExtLaunchMultiKernelMultiDevice(hosts, 2, 0));
  OK(hipModuleLaunchCooperativeKernelMultiDevice(modules, 2, 0));
  int device;
  CHECK(!hipGetDevice(&device) && device == 0);
}

// The stand-in is slow to load a kernel of this name.
static void lazy(void) {
  launch(KERNEL("lazy"), NULL, 10);
}

// A hot kernel, one whose duration alternates, and a rare one.
static void mixed(void) {
  void *hot = test_kernel("hot", 2 * US), *varied = KERNEL("varied"), *rare = test_kernel("rare", 5 * US);
  for (int i = 0; i < 1000; i++) {
    launch(hot, NULL, 100);
    int64_t ns = i % 2 ? 500 * US : 1500 * US;
    OK(hipLaunchKernel(varied, GRID, BLOCK, (void *[]){&ns}, 0, NULL));
    if (i % 100 == 0) {
      launch(rare, NULL, 1);
    }
  }
}

// The first kernel keeps the stream busy while the others are launched.
static void short_kernels(void) {
  void *s = new_stream(0);
  launch(test_kernel("first", 15000 * US), s, 1);
  launch(test_kernel("short", 5 * US), s, 100);
  launch(test_kernel("empty", 0), s, 100);
}

static void launch_between_readings(void *kernel, void *stream) {
  int64_t before = clock_ns(CLOCK_REALTIME);
  launch(kernel, stream, 1);
  printf("%ld %ld\n", before, clock_ns(CLOCK_REALTIME));
}

// Three launches of 30 ms are queued at once, and a fourth after an idle spell. It prints the wall clock around each.
static void timeline(void) {
  void *k = test_kernel("long", 30000 * US), *s = new_stream(0);
  for (int i = 0; i < 3; i++) {
    launch_between_readings(k, s);
  }
  OK(hipDeviceSynchronize());
  usleep(50000);
  launch_between_readings(k, s);
}

static void failures(void) {
  void *k = KERNEL("works"), *gone = new_stream(0), *start, *stop;
  OK(hipStreamDestroy(gone));
  for (int i = 0; i < 20; i++) {
    launch(k, NULL, 1);
    OK(hipGetLastError());
    CHECK(hipLaunchKernel(k, GRID, (dim3){4096, 1, 1}, NULL, 0, NULL) == 9);
    usleep(2000);  // the reporter polls meanwhile
    CHECK(hipGetLastError() == 9);
    CHECK(hipLaunchKernel(k, GRID, BLOCK, NULL, 0, gone) == 400 && hipGetLastError() == 400);
    CHECK(hipModuleLaunchKernel(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL) == 400 && hipGetLastError() == 400);
  }
  CHECK(hipLaunchKernel(KERNEL("never works"), GRID, (dim3){0, 1, 1}, NULL, 0, NULL) == 9);
  launch(k, NULL, 1);
  if (atoi(getenv("STANDIN_RELEASE")) >= 7) {
    CHECK(hipGetLastError() == 9);
  }

  float ms;  // the job's own events still time its kernel
  OK(hipEventCreateWithFlags(&start, 0));
  OK(hipEventCreateWithFlags(&stop, 0));
  OK(hipExtLaunchKernel(k, GRID, BLOCK, NULL, 0, NULL, start, stop, 0));
  OK(hipDeviceSynchronize());
  CHECK(!hipEventElapsedTime(&ms, start, stop) && ms >= 0.1);
}

static void capture(void) {
  void *s = new_stream(0), *beside = new_stream(0), *k = KERNEL("captured"), *graph;
  launch(test_kernel("before", 20000 * US), s, 1);  // polled during the capture
  OK(hipStreamBeginCapture(s, 0));
  launch(k, s, 5);
  launch(KERNEL("beside"), beside, 3);
  launch(KERNEL("null stream"), NULL, 2);
  OK(hipGetLastError());
  usleep(40000);
  OK(hipStreamEndCapture(s, &graph));
  OK(hipGraphLaunch(graph, s));
  OK(standin_begin_capture(s));
  launch(k, s, 5);
  OK(hipStreamEndCapture(s, &graph));
  OK(hipGraphLaunch(graph, s));
}

static void reuse(void) {
  void *first = KERNEL("first"), *s = new_stream(0);
  launch(first, s, 2);
  OK(hipStreamDestroy(s));
  OK(hipModuleUnload(first));
  CHECK(KERNEL("second") == first && new_stream(1) == s);
  launch(first, s, 3);
  launch(first, NULL, 1);
  OK(hipDeviceSynchronize());
  OK(hipDeviceReset());
  launch(first, NULL, 1);
}

static void *worker(void *kernel) {
  static _Atomic int next;
  OK(hipSetDevice(next++ % 2));
  for (int i = 0; i < 20000; i++) {
    OK(hipLaunchKernel_spt(kernel, GRID, BLOCK, NULL, 0, NULL));
  }
  return NULL;
}

static void threads(void) {
  pthread_t all[8];
  void *k = test_kernel("shared", 0);
  for (int i = 0; i < 8; i++) {
    OK(pthread_create(&all[i], NULL, worker, k));
  }
  for (int i = 0; i < 8; i++) {
    OK(pthread_join(all[i], NULL));
  }
}

static void twice(void) {
  steady();
  pause_for_test();
  steady();
}

// An exec, even one that fails, waits until the probe has dealt with the launches so far.
static void twice_flushed(void) {
  steady();
  OK(hipDeviceSynchronize());
  execl("/nonexistent", "job", NULL);
  pause_for_test();
  steady();
}

// The probe reports a mask along with the totals, so the mask shows that the launches before it were reported.
static void mask_last(void) {
  void *s;
  steady();
  OK(hipExtStreamCreateWithCUMask(&s, 1, (uint32_t[]){1}));
  pause_for_test();
}

static void flood(void) {
  launch(test_kernel("flood", 0), NULL, 300000);
}

static void paced_flood(void) {
  void *k = test_kernel("flood", 0);
  for (int i = 0; i < 300; i++) {
    launch(k, NULL, 1000);
    OK(hipDeviceSynchronize());
  }
}

// A step of 200 kernels of varying length, once a second until the input ends.
static void training(void) {
  void *kernels[200];
  char name[32];
  for (int i = 0; i < 200; i++) {
    sprintf(name, "kernel %d", i);
    kernels[i] = KERNEL(name);
  }
  puts("paused");
  fflush(stdout);
  do {
    for (int i = 0; i < 200; i++) {
      int64_t ns = 20 * US + rand() % (40 * US);
      OK(hipLaunchKernel(kernels[i], GRID, BLOCK, (void *[]){&ns}, 0, NULL));
    }
  } while (!poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 1000));
}

static void names(void) {
  char name[40000] = "";
  launch(test_kernel(memset(name, 'x', sizeof name - 1), 0), NULL, 1);
  launch(test_kernel("bad \xff byte", 0), NULL, 1);
  for (int i = 0; i < 10000; i++) {
    sprintf(name, "kernel %d", i);
    launch(test_kernel(name, 0), NULL, 1);
  }
}

// Sets its own device list before HIP starts, and another when that is too late.
static void environment(void) {
  int count;
  setenv("HIP_VISIBLE_DEVICES", "1", 1);
  setenv("SECRET_TOKEN", "hunter2", 1);
  hipGetDeviceCount(&count);
  setenv("HIP_VISIBLE_DEVICES", "0", 1);
}

static void masks(void) {
  void *s;
  OK(hipSetDevice(1));
  OK(hipExtStreamCreateWithCUMask(&s, 2, (uint32_t[]){0xff, 0x80000001}));
  launch(KERNEL("masked"), s, 1);
  CHECK(hipExtStreamCreateWithCUMask(&s, 0, NULL) == 1);
}

static void engines(void) {
  void *k = KERNEL("conv"), *a = standin_plan(-5, k), *restored = standin_plan(0, k), *broken = standin_plan(9, NULL);
  for (int i = 0; i < 30; i++) {
    OK(hipdnnBackendExecute(NULL, a, NULL));
  }
  OK(hipdnnBackendDestroyDescriptor(a));
  CHECK(standin_plan(6, k) == a);
  OK(hipSetDevice(1));
  OK(hipdnnBackendExecute(NULL, a, NULL));
  OK(hipdnnBackendExecute(NULL, restored, NULL));
  CHECK(hipdnnBackendExecute(NULL, broken, NULL) == 2);
  launch(k, NULL, 1);
}

static const struct scenario scenarios[] = {
    SCENARIO(every_call),  SCENARIO(steady),      SCENARIO(lazy),          SCENARIO(mixed),     SCENARIO(timeline),
    SCENARIO(failures),    SCENARIO(capture),     SCENARIO(reuse),         SCENARIO(threads),   SCENARIO(forks),
    SCENARIO(execs),       SCENARIO(exits_busy),  SCENARIO(signals),       SCENARIO(closes),    SCENARIO(twice),
    SCENARIO(flood),       SCENARIO(paced_flood), SCENARIO(twice_flushed), SCENARIO(training),  SCENARIO(names),
    SCENARIO(environment), SCENARIO(masks),       SCENARIO(engines),       SCENARIO(mask_last),
    SCENARIO(main_ends_first), SCENARIO(short_kernels), SCENARIO(pool), {NULL, NULL},
};

int main(int argc, char **argv) {
  CHECK(argc == 2);
  run_scenario(scenarios, argv[1]);
}
