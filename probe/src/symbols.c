// Finds the functions behind the wrappers, and hands out the wrappers to
// programs that look functions up at run time, as Triton does.
#include "probe.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

struct real real;
_Atomic int symbols_bound[LIBRARIES];

#define WRAPPED_ROW(library, result, name, ...) {library, TEXT(name), (void **)&real.name, (void *)name},
#define CALLED_ROW(library, result, name, ...) {library, TEXT(name), (void **)&real.name, NULL},
static const struct symbol {
  enum library library;
  const char *name;
  void **real;
  void *wrapper;
} symbols[] = {WRAPPED(WRAPPED_ROW) CALLED(CALLED_ROW)};
#define EACH_SYMBOL(s) for (const struct symbol *s = symbols; s < symbols + COUNT(symbols); s++)

typedef void *(*lookup)(void *, const char *);

static lookup libc_dlsym(void) {
  static _Atomic lookup found;
  // The current version, then the first on x86-64 and on arm64.
  static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
  for (size_t i = 0; !found && i < COUNT(versions); i++) found = (lookup)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
  return found;
}

void *symbols_next(const char *name) {
  // volatile prevents a tail call, which would make "next" relative to the caller's library.
  void *volatile found = libc_dlsym()(RTLD_NEXT, name);
  return found;
}

// library_at returns a new handle of the library that holds an address, unless that is the probe.
static void *library_at(void *address) {
  Dl_info probe, other;
  if (!dladdr(&real, &probe) || !dladdr(address, &other) || probe.dli_fbase == other.dli_fbase) return NULL;
  return dlopen(other.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

bool symbols_called_by_hip(void *return_address) {
  Dl_info hip, caller;
  return BOUND(HIP, hipKernelNameRef) && dladdr((void *)real.hipKernelNameRef, &hip) && dladdr(return_address, &caller) &&
         hip.dli_fbase == caller.dli_fbase;
}

struct object {
  int skip;
  char path[PATH_MAX];
};

static int copy_path(struct dl_phdr_info *info, size_t size, void *data) {
  (void)size;
  struct object *object = data;
  if (object->skip--) return 0;
  snprintf(object->path, sizeof object->path, "%s", info->dlpi_name);
  return 1;
}

// defined_in returns a handle of a loaded library that defines `name`. RTLD_NEXT misses one that
// was loaded privately, and its file may be called anything. The handle keeps it from being unloaded.
static void *defined_in(const char *name) {
  for (int i = 1;; i++) {
    struct object object = {.skip = i};  // one at a time: dlopen inside dl_iterate_phdr can deadlock
    if (!dl_iterate_phdr(copy_path, &object)) return NULL;
    void *handle = dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) continue;
    void *address = libc_dlsym()(handle, name);
    void *owner = address ? library_at(address) : NULL;
    dlclose(handle);
    if (owner) return owner;
  }
}

// Threads may race here and store the same values: a lock could deadlock with the loader's.
void symbols_bind(enum library library, const char *name) {
  // Another preloaded tool may define `name` too, so the library is known by a function that tools leave alone.
  static const char *const marks[] = {"hipKernelNameRef", "hsa_init", "hipdnnBackendGetAttribute", "clGetKernelInfo"};
  void *handle = defined_in(marks[library]);
  if (!handle) handle = defined_in(name);
  if (handle) {
    EACH_SYMBOL(s) {
      if (s->library != library) continue;
      void *next = symbols_next(s->name);
      *s->real = next ? next : libc_dlsym()(handle, s->name);
    }
    symbols_bound[library] = 1;
  }
  dlerror();
}

static __attribute__((noinline)) void *lookup_wrapped(void *handle, const struct symbol *s, void *caller) {
  if (!symbols_bound[s->library]) symbols_bind(s->library, s->name);
  void *found = libc_dlsym()(handle, s->name);
  if (found == s->wrapper) {
    // A program that tests for a function must find it only if it would without the probe:
    // among its own dependencies, or globally.
    void *own = handle == RTLD_DEFAULT ? library_at(caller) : NULL;
    found = own ? libc_dlsym()(own, s->name) : NULL;
    if (own) dlclose(own);
    if (!found || found == s->wrapper) found = symbols_next(s->name);
  }
  return found && found == *s->real ? s->wrapper : found;
}

// No libc call: sanitizers and allocators use dlsym before their own wrappers work.
static const struct symbol *wrapped(const char *name) {
  EACH_SYMBOL(s) {
    size_t i = 0;
    while (s->wrapper && name[i] && name[i] == s->name[i]) i++;
    if (s->wrapper && name[i] == s->name[i]) return s;
  }
  return NULL;
}

// glibc decides what RTLD_NEXT and RTLD_DEFAULT mean from the return address,
// so the last line must compile to a jump. It does at -O2, and a test checks it.
EXPORT void *dlsym(void *restrict handle, const char *restrict name) {
  const struct symbol *s = handle == RTLD_NEXT ? NULL : wrapped(name);
  if (s) return lookup_wrapped(handle, s, __builtin_return_address(0));
  return libc_dlsym()(handle, name);
}

// The runtime may answer with another function than was named, such as its per-thread form.
static int substitute(int status, void **found) {
  if (status || !found || !*found) return status;
  EACH_SYMBOL(s) {
    if (s->wrapper && *s->real == *found) *found = s->wrapper;
  }
  return status;
}

#define LOOKUP(function, ...) BOUND(HIP, function) ? substitute(real.function(__VA_ARGS__), found) : HIP_NOT_SUPPORTED

int hipGetProcAddress(const char *name, void **found, int version, uint64_t flags, int *status) {
  return LOOKUP(hipGetProcAddress, name, found, version, flags, status);
}

int hipGetProcAddress_spt(const char *name, void **found, int version, uint64_t flags, int *status) {
  return LOOKUP(hipGetProcAddress_spt, name, found, version, flags, status);
}

int hipGetDriverEntryPoint(const char *name, void **found, uint64_t flags, int *status) {
  return LOOKUP(hipGetDriverEntryPoint, name, found, flags, status);
}

int hipGetDriverEntryPoint_spt(const char *name, void **found, uint64_t flags, int *status) {
  return LOOKUP(hipGetDriverEntryPoint_spt, name, found, flags, status);
}
