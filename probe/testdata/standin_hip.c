// A strict stand-in for libamdhip64. Streams are timelines that run in real time, so events complete
// later than they are recorded. Whatever would harm a real job aborts, or spoils what HIP would spoil.
//
//   STANDIN_RELEASE  5: refuses newer event flags; 5 and 6: every call overwrites the last error; 7: errors stay
//   STANDIN_DEVICES  PCI addresses, comma separated
//   STANDIN_EXACT    if set, the time between two events is only the simulated work between them, however slow the host
//
// Kernels and their launches are here, and the other calls in these headers.
#include "standin_devices.h"
#include "standin_graphs.h"
#include "standin_state.h"
#include "standin_streams.h"

static bool is_of_module(const char *name) {
  return !strncmp(name, "module", 6);
}

void *test_kernel(const char *name, int64_t ns) {
  static struct kernel kernels[20000];  // the first free place is reused, as an address would be
  static int first_free;
  pthread_mutex_lock(&lock);
  if (!kernels[0].name) {
    first_free = 0;
  }
  struct kernel *k = is_of_module(name) ? malloc(sizeof *k) : &kernels[first_free++];
  *k = (struct kernel){.name = strdup(name), .ns = ns, .loaded = strcmp(name, "lazy")};
  pthread_mutex_unlock(&lock);
  return k;
}

int64_t test_busy_ns(void) {
  return busy_ns;
}

int64_t test_runs(void *kernel) {
  return ((struct kernel *)kernel)->runs;
}

static void load(struct kernel *k) {
  if (!k->loaded) {
    usleep(LOAD_US);
    loading_ns += LOAD_US * 1000;
  }
  k->loaded = true;
}

// occupy ends a call that gives a stream work.
static int occupy(struct stream *s, int64_t ns) {
  busy_ns += ns;
  int64_t ahead = ns ? enqueue(s, ns) - ns - now() : 0;
  leave(0);
  if (ahead > QUEUE_NS) {
    usleep((ahead - QUEUE_NS / 2) / 1000);  // a full queue holds the caller back
  }
  return 0;
}

static int run_graph(void *exec, void *handle) {
  ENTER;
  REFUSE(!exec || !find(handle), INVALID_HANDLE);
  return occupy(find(handle), replay(exec));
}

static int run(const void *function, uint32_t block, void **args, void *handle) {
  ENTER;
  struct kernel *k = (struct kernel *)function;
  struct stream *s = find(handle);
  REFUSE(!k || !s, INVALID_HANDLE);
  REFUSE(!block || block > 1024, INVALID_CONFIGURATION);
  load(k);
  if (s->capturing) {
    struct hip_kernel_node params = {.function = k, .grid = GRID, .block = BLOCK};
    add_node(s->captured, (struct node){.type = HIP_KERNEL_NODE, .params = params});
    return leave(0);
  }
  k->runs++;
  return occupy(s, args ? *(int64_t *)args[0] : k->ns);
}

static void *own(void *stream) {
  return (uintptr_t)stream < 2 ? (void *)2 : stream;
}
static _Thread_local struct hip_config configured;

int hipLaunchKernel(HOST_LAUNCH, size_t shared, void *stream) {
  return run(function, block.x, args, stream);
}

int hipLaunchKernel_spt(HOST_LAUNCH, size_t shared, void *stream) {
  return run(function, block.x, args, own(stream));
}

int hipLaunchCooperativeKernel(HOST_LAUNCH, uint32_t shared, void *stream) {
  return run(function, block.x, args, stream);
}

int hipLaunchCooperativeKernel_spt(HOST_LAUNCH, uint32_t shared, void *stream) {
  return run(function, block.x, args, own(stream));
}

int hipModuleLaunchKernel(MODULE_LAUNCH, uint32_t shared, void *stream, void **args, void **extra) {
  return run(function, bx, args, stream);
}

int hipModuleLaunchCooperativeKernel(MODULE_LAUNCH, uint32_t shared, void *stream, void **args) {
  return run(function, bx, args, stream);
}

int hipHccModuleLaunchKernel(HCC_LAUNCH) {
  return run(function, bx, args, stream);
}

int HCC_MODULE_LAUNCH_CXX(HCC_LAUNCH) {
  return run(function, bx, args, stream);
}

int EXT_MODULE_LAUNCH_CXX(HCC_LAUNCH, uint32_t flags) {
  return run(function, bx, args, stream);
}

int hipLaunchKernelExC(const struct hip_config *c, const void *function, void **args) {
  return run(function, c->block.x, args, c->stream);
}

int hipDrvLaunchKernelEx(const struct hip_config *c, void *function, void **args, void **extra) {
  return run(function, c->block.x, args, c->stream);
}

int hipConfigureCall(dim3 grid, dim3 block, size_t shared, void *stream) {
  configured = (struct hip_config){grid, block, shared, stream};
  return 0;
}

int hipGraphLaunch(void *graph, void *stream) {
  return run_graph(graph, stream);
}

int hipGraphLaunch_spt(void *graph, void *stream) {
  return run_graph(graph, own(stream));
}

// These two go through another export, as the real ones do.
int hipLaunchByPtr(const void *function) {
  return hipModuleLaunchKernel((void *)function, 1, 1, 1, configured.block.x, 1, 1, 0, configured.stream, NULL, NULL);
}

int hipExtModuleLaunchKernel(HCC_LAUNCH, uint32_t flags) {
  return hipModuleLaunchKernel(function, 1, 1, 1, bx, by, bz, 0, stream, args, extra);
}

int hipExtLaunchKernel(HOST_LAUNCH, size_t shared, void *stream, void *start, void *stop, int flags) {
  if (start && hipEventRecord(start, stream)) {
    return INVALID_VALUE;
  }
  if (run(function, block.x, args, stream)) {
    return INVALID_VALUE;
  }
  if (stop && hipEventRecord(stop, stream)) {
    return INVALID_VALUE;
  }
  return 0;
}

#define RUN_ALL                                                       \
  for (int i = 0; i < (int)n; i++)                                    \
    OK(run(list[i].function, list[i].block.x, NULL, list[i].stream)); \
  return 0

int hipLaunchCooperativeKernelMultiDevice(struct hip_host_params *list, int n, uint32_t flags) {
  RUN_ALL;
}

int hipExtLaunchMultiKernelMultiDevice(struct hip_host_params *list, int n, uint32_t flags) {
  RUN_ALL;
}

int hipModuleLaunchCooperativeKernelMultiDevice(struct hip_module_params *list, uint32_t n, uint32_t flags) {
  RUN_ALL;
}

const char *hipKernelNameRef(const void *function) {
  return ((struct kernel *)function)->name;
}

const char *hipKernelNameRefByPtr(const void *function, void *stream) {
  const char *name = ((struct kernel *)function)->name;
  return is_of_module(name) ? NULL : name;
}

int hipFuncGetAttributes(void *attributes, const void *function) {
  ENTER;
  load((struct kernel *)function);
  return leave(0);
}

// A kernel is its own module.
int hipModuleUnload(void *module) {
  struct kernel *k = module;
  memset(k->name, '?', strlen(k->name));
  k->name = NULL;
  return 0;
}

static int original_launch(MODULE_LAUNCH, uint32_t shared, void *stream, void **args, void **extra)
    __attribute__((alias("hipModuleLaunchKernel")));

int hipGetProcAddress(const char *name, void **found, int version, uint64_t flags, int *status) {
  *found = strcmp(name, "hipModuleLaunchKernel") ? NULL : (void *)original_launch;
  return *found ? 0 : INVALID_VALUE;
}
