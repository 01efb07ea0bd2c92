// A strict stand-in for libamdhip64. Streams are timelines that run in real time, so events complete
// later than they are recorded. Whatever would harm a real job aborts, or spoils what HIP would spoil.
//
//   STANDIN_RELEASE  5: refuses newer event flags; 5 and 6: every call overwrites the last error; 7: errors stay
//   STANDIN_DEVICES  PCI addresses, comma separated
#include "test_hip.h"

#include <pthread.h>

enum { INVALID_VALUE = 1, NOT_INITIALIZED = 3, INVALID_CONFIGURATION = 9, NO_DEVICE = 100, INVALID_DEVICE = 101,
       INVALID_HANDLE = 400, NOT_READY = 600, CAPTURE_UNSUPPORTED = 900, CAPTURE_INVALIDATED = 901, CAPTURE_IMPLICIT = 906 };
enum { DEVICES = 8, STREAMS = 64, MARKER_NS = 2000, LOAD_US = 20000, QUEUE_NS = 20000000, RELAXED = 2 };

struct kernel {
  char *name;
  int64_t ns;
  bool loaded;
};
struct stream {
  bool live, capturing, spoiled;
  int device;
  int64_t busy_until, captured_ns;
};
struct event {
  int device, resets;
  int64_t at;
  struct stream *stream;
};

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct stream streams[STREAMS], null_streams[DEVICES];
static char addresses[DEVICES][16];
static int release, device_count, captures, resets[DEVICES];
static bool torn_down, forked;
static int64_t busy_ns;
static _Thread_local int last_error, current, capture_mode;
static _Thread_local struct stream own_streams[DEVICES];

static int64_t now(void) { return clock_ns(CLOCK_MONOTONIC); }
static void tear_down(void) { torn_down = true; }
static void in_child(void) { forked = true, lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP; }

static void initialize(void) {
  release = atoi(getenv("STANDIN_RELEASE") ?: "6");
  char *list = strdup(getenv("STANDIN_DEVICES") ?: "0000:0a:00.0,0000:0b:00.0");
  for (char *a; (a = strsep(&list, ",")) && *a && device_count < DEVICES;) snprintf(addresses[device_count++], 16, "%s", a);
  atexit(tear_down);
  pthread_atfork(NULL, NULL, in_child);
}

static int leave(int status) {
  if (release < 7 || (status && status != NOT_READY)) last_error = status;
  pthread_mutex_unlock(&lock);
  return status;
}

#define ENTER                                \
  pthread_mutex_lock(&lock);                 \
  if (!release) initialize();                \
  CHECK(!torn_down);                         \
  if (forked) return leave(NOT_INITIALIZED); \
  if (!device_count) return leave(NO_DEVICE)
#define REFUSE(condition, status) \
  if (condition) return leave(status)

static struct stream *find(void *handle) {
  if ((uintptr_t)handle > 2) return ((struct stream *)handle)->live ? handle : NULL;
  struct stream *s = handle == (void *)2 ? &own_streams[current] : &null_streams[current];
  s->device = current;
  return s;
}

static void spoil_captures(void) {
  for (int i = 0; i < STREAMS; i++) streams[i].spoiled |= streams[i].capturing;
}

static int64_t enqueue(struct stream *s, int64_t ns) {
  int64_t t = ns ? now() : 0;
  return s->busy_until = (s->busy_until > t ? s->busy_until : t) + ns;
}

void *test_kernel(const char *name, int64_t ns) {
  static struct kernel kernels[20000];  // the first free place is reused, as an address would be
  static int first_free;
  pthread_mutex_lock(&lock);
  if (!kernels[0].name) first_free = 0;
  struct kernel *k = &kernels[first_free++];
  *k = (struct kernel){strdup(name), ns, strcmp(name, "lazy")};
  pthread_mutex_unlock(&lock);
  return k;
}

int64_t test_busy_ns(void) { return busy_ns; }

static void load(struct kernel *k) {
  if (!k->loaded) usleep(LOAD_US);
  k->loaded = true;
}

static int run(const void *function, uint32_t block, void **args, void *handle) {
  ENTER;
  struct kernel *k = (struct kernel *)function;
  struct stream *s = find(handle);
  REFUSE(!k || !s, INVALID_HANDLE);
  REFUSE(!block || block > 1024, INVALID_CONFIGURATION);
  load(k);
  int64_t ns = args ? *(int64_t *)args[0] : k->ns;
  if (s->capturing) return s->captured_ns += ns, leave(0);
  busy_ns += ns;
  int64_t ahead = ns ? enqueue(s, ns) - ns - now() : 0;
  leave(0);
  if (ahead > QUEUE_NS) usleep((ahead - QUEUE_NS / 2) / 1000);  // a full queue holds the caller back
  return 0;
}

static void *own(void *stream) { return (uintptr_t)stream < 2 ? (void *)2 : stream; }
static _Thread_local struct hip_config configured;

int hipLaunchKernel(HOST_LAUNCH, size_t shared, void *stream) { return run(function, block.x, args, stream); }
int hipLaunchKernel_spt(HOST_LAUNCH, size_t shared, void *stream) { return run(function, block.x, args, own(stream)); }
int hipLaunchCooperativeKernel(HOST_LAUNCH, uint32_t shared, void *stream) { return run(function, block.x, args, stream); }
int hipLaunchCooperativeKernel_spt(HOST_LAUNCH, uint32_t shared, void *stream) { return run(function, block.x, args, own(stream)); }
int hipModuleLaunchKernel(MODULE_LAUNCH, uint32_t shared, void *stream, void **args, void **extra) { return run(function, bx, args, stream); }
int hipModuleLaunchCooperativeKernel(MODULE_LAUNCH, uint32_t shared, void *stream, void **args) { return run(function, bx, args, stream); }
int hipHccModuleLaunchKernel(HCC_LAUNCH) { return run(function, bx, args, stream); }
int HCC_MODULE_LAUNCH_CXX(HCC_LAUNCH) { return run(function, bx, args, stream); }
int EXT_MODULE_LAUNCH_CXX(HCC_LAUNCH, uint32_t flags) { return run(function, bx, args, stream); }
int hipLaunchKernelExC(const struct hip_config *c, const void *function, void **args) { return run(function, c->block.x, args, c->stream); }
int hipDrvLaunchKernelEx(const struct hip_config *c, void *function, void **args, void **extra) { return run(function, c->block.x, args, c->stream); }
int hipConfigureCall(dim3 grid, dim3 block, size_t shared, void *stream) { return configured = (struct hip_config){grid, block, shared, stream}, 0; }
int hipGraphLaunch(void *graph, void *stream) { return run(graph, 1, NULL, stream); }
int hipGraphLaunch_spt(void *graph, void *stream) { return run(graph, 1, NULL, own(stream)); }

// These two go through another export, as the real ones do.
int hipLaunchByPtr(const void *function) { return hipModuleLaunchKernel((void *)function, 1, 1, 1, configured.block.x, 1, 1, 0, configured.stream, NULL, NULL); }
int hipExtModuleLaunchKernel(HCC_LAUNCH, uint32_t flags) { return hipModuleLaunchKernel(function, 1, 1, 1, bx, by, bz, 0, stream, args, extra); }

int hipExtLaunchKernel(HOST_LAUNCH, size_t shared, void *stream, void *start, void *stop, int flags) {
  return (start && hipEventRecord(start, stream)) || run(function, block.x, args, stream) || (stop && hipEventRecord(stop, stream));
}

#define RUN_ALL                                                                  \
  for (int i = 0; i < (int)n; i++) OK(run(list[i].function, list[i].block.x, NULL, list[i].stream)); \
  return 0
int hipLaunchCooperativeKernelMultiDevice(struct hip_host_params *list, int n, uint32_t flags) { RUN_ALL; }
int hipExtLaunchMultiKernelMultiDevice(struct hip_host_params *list, int n, uint32_t flags) { RUN_ALL; }
int hipModuleLaunchCooperativeKernelMultiDevice(struct hip_module_params *list, uint32_t n, uint32_t flags) { RUN_ALL; }

const char *hipKernelNameRef(const void *function) { return ((struct kernel *)function)->name; }
const char *hipKernelNameRefByPtr(const void *function, void *stream) { return ((struct kernel *)function)->name; }
int hipFuncGetAttributes(void *attributes, const void *function) { ENTER; load((struct kernel *)function); return leave(0); }

// A kernel is its own module.
int hipModuleUnload(void *module) {
  struct kernel *k = module;
  memset(k->name, '?', strlen(k->name));
  k->name = NULL;
  return 0;
}

static int original_launch(MODULE_LAUNCH, uint32_t shared, void *stream, void **args, void **extra) __attribute__((alias("hipModuleLaunchKernel")));

int hipGetProcAddress(const char *name, void **found, int version, uint64_t flags, int *status) {
  *found = strcmp(name, "hipModuleLaunchKernel") ? NULL : (void *)original_launch;
  return *found ? 0 : INVALID_VALUE;
}

// ---- devices

int hipGetLastError(void) { int error = last_error; return last_error = 0, error; }
int hipInit(uint32_t flags) { ENTER; return leave(0); }
int hipGetDeviceCount(int *count) { *count = 0; ENTER; *count = device_count; return leave(0); }
int hipGetDevice(int *ordinal) { ENTER; *ordinal = current; return leave(0); }
int hipSetDevice(int ordinal) { ENTER; REFUSE(ordinal >= device_count, INVALID_DEVICE); current = ordinal; return leave(0); }
int hipDeviceReset(void) { ENTER; resets[current]++; return leave(0); }
int hipRuntimeGetVersion(int *version) { ENTER; *version = release * 10000000 + 300000; return leave(0); }
int hipDeviceGetPCIBusId(char *address, int room, int ordinal) { ENTER; snprintf(address, room, "%s", addresses[ordinal]); return leave(0); }
int hipDeviceGetName(char *name, int room, int ordinal) { ENTER; snprintf(name, room, "stand-in"); return leave(0); }
int hipDeviceGetAttribute(int *value, int attribute, int ordinal) { ENTER; REFUSE(attribute != 87, INVALID_VALUE); *value = 64; return leave(0); }

int hipDeviceSynchronize(void) {
  ENTER;
  int64_t until = 0;
  for (int i = 0; i < STREAMS + 2; i++) {
    struct stream *s = i < STREAMS ? &streams[i] : i == STREAMS ? find(NULL) : find((void *)2);
    if (s->device == current && s->busy_until > until) until = s->busy_until;
  }
  leave(0);
  while (now() < until) usleep(100);
  return 0;
}

// ---- streams and capture

int hipStreamCreate(void **stream) {
  ENTER;
  struct stream *s = streams;
  while (s->live) CHECK(++s < streams + STREAMS);
  *s = (struct stream){.live = true, .device = current};
  return *stream = s, leave(0);
}

int hipExtStreamCreateWithCUMask(void **stream, uint32_t words, const uint32_t *mask) { return words ? hipStreamCreate(stream) : INVALID_VALUE; }
int hipStreamDestroy(void *stream) { ENTER; find(stream)->live = false; return leave(0); }
int hipThreadExchangeStreamCaptureMode(int *mode) { ENTER; int old = capture_mode; capture_mode = *mode, *mode = old; return leave(0); }

int hipGetStreamDeviceId(void *stream) {
  pthread_mutex_lock(&lock);
  int device = find(stream) ? find(stream)->device : -1;
  pthread_mutex_unlock(&lock);
  return device;
}

int hipStreamIsCapturing(void *stream, int *status) {
  ENTER;
  REFUSE(!find(stream), INVALID_HANDLE);
  REFUSE(!stream && captures, CAPTURE_IMPLICIT);
  return *status = find(stream)->capturing, leave(0);
}

// Also under a name that the probe does not wrap.
int standin_begin_capture(void *stream) {
  ENTER;
  struct stream *s = find(stream);
  s->capturing = true, s->spoiled = false, s->captured_ns = 0, captures++;
  return leave(0);
}
int hipStreamBeginCapture(void *stream, int mode) { return standin_begin_capture(stream); }

// A graph is a kernel as long as all that it captured.
int hipStreamEndCapture(void *stream, void **graph) {
  ENTER;
  struct stream *s = find(stream);
  s->capturing = false, captures--;
  REFUSE(s->spoiled, CAPTURE_INVALIDATED);
  return *graph = test_kernel("graph", s->captured_ns), leave(0);
}

// ---- events

static struct event *usable(void *handle) {
  struct event *e = handle;
  CHECK(!forked && e->resets == resets[e->device]);
  return e;
}

int hipEventCreateWithFlags(void **event, uint32_t flags) {
  ENTER;
  REFUSE(release == 5 && flags > 7, INVALID_VALUE);
  struct event *e = *event = malloc(sizeof *e);
  *e = (struct event){.device = current, .resets = resets[current]};
  return leave(0);
}

int hipEventRecord(void *event, void *stream) {
  struct event *e = usable(event);
  ENTER;
  struct stream *s = e->stream = find(stream);
  CHECK(s && s->device == e->device && stream != (void *)1);
  CHECK(!s->capturing);  // it would become a node of the job's graph
  if (!stream && captures) spoil_captures();
  e->at = enqueue(s, MARKER_NS);
  return leave(0);
}

int hipEventQuery(void *event) {
  struct event *e = usable(event);
  ENTER;
  CHECK(!e->stream || e->stream->live);
  if (captures && (capture_mode != RELAXED || (e->stream && e->stream->capturing))) return spoil_captures(), leave(CAPTURE_UNSUPPORTED);
  return leave(e->at > now() ? NOT_READY : 0);
}

int hipEventElapsedTime(float *ms, void *start, void *stop) {
  struct event *a = usable(start), *b = usable(stop);
  ENTER;
  CHECK(a->device == b->device && a->at && b->at);
  REFUSE(a->at > now() || b->at > now(), NOT_READY);
  return *ms = (b->at - a->at) / 1e6, leave(0);
}
