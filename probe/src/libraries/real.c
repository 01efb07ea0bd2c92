#include "libraries/real.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

struct real real;
_Atomic int real_bound[LIBRARIES];

struct function {
  enum library library;
  const char *name;
  void **real;
};

#define FUNCTION_ROW(library, result, name, ...) {library, TEXT(name), (void **)&real.name},
static const struct function functions[] = {WRAPPED(FUNCTION_ROW) CALLED(FUNCTION_ROW)};

// Another preloaded tool may define what the probe wraps, so a library is known by a function that tools leave alone.
static const char *const identifying_function[LIBRARIES] = {
    [HIP] = "hipKernelNameRef",
    [HSA] = "hsa_init",
    [HIPDNN] = "hipdnnBackendGetAttribute",
    [OPENCL] = "clGetKernelInfo",
};

dlsym_function real_dlsym(void) {
  static _Atomic dlsym_function found;
  // The current version, then the first on x86-64 and on arm64.
  static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
  for (size_t i = 0; !found && i < COUNT(versions); i++) {
    found = (dlsym_function)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
  }
  return found;
}

void *real_next(const char *name) {
  // volatile prevents a tail call, which would make "next" relative to the caller's library.
  void *volatile found = real_dlsym()(RTLD_NEXT, name);
  return found;
}

void *real_library_at(void *address) {
  Dl_info probe, other;
  if (!dladdr(&real, &probe) || !dladdr(address, &other)) {
    return NULL;
  }
  if (probe.dli_fbase == other.dli_fbase) {
    return NULL;
  }
  return dlopen(other.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

bool real_is_in_hip(void *address) {
  if (!BOUND(HIP, hipKernelNameRef)) {
    return false;
  }

  Dl_info hip, other;
  if (!dladdr((void *)real.hipKernelNameRef, &hip) || !dladdr(address, &other)) {
    return false;
  }
  return hip.dli_fbase == other.dli_fbase;
}

struct loaded_object {
  int skip;  // how many objects come before the wanted one
  char path[PATH_MAX];
};

static int copy_path(struct dl_phdr_info *info, size_t size, void *data) {
  (void)size;
  struct loaded_object *object = data;
  if (object->skip > 0) {
    object->skip--;
    return 0;
  }
  snprintf(object->path, sizeof object->path, "%s", info->dlpi_name);
  return 1;
}

// library_defining returns a handle of a loaded library that defines `name`. RTLD_NEXT misses one that
// was loaded privately, and its file may be called anything. The handle keeps it from being unloaded.
static void *library_defining(const char *name) {
  for (int i = 1;; i++) {
    // Paths are fetched one at a time, as dlopen inside dl_iterate_phdr can deadlock.
    struct loaded_object object = {.skip = i};
    if (!dl_iterate_phdr(copy_path, &object)) {
      return NULL;
    }
    void *handle = dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) {
      continue;
    }

    void *address = real_dlsym()(handle, name);
    void *owner = address ? real_library_at(address) : NULL;
    dlclose(handle);
    if (owner) {
      return owner;
    }
  }
}

static void fill_in(enum library library, void *handle) {
  for (size_t i = 0; i < COUNT(functions); i++) {
    const struct function *function = &functions[i];
    if (function->library != library) {
      continue;
    }
    void *next = real_next(function->name);
    *function->real = next ? next : real_dlsym()(handle, function->name);
  }
}

// Threads may race here and store the same values. A lock could deadlock with the loader's.
void real_bind(enum library library, const char *name) {
  void *handle = library_defining(identifying_function[library]);
  if (!handle) {
    handle = library_defining(name);
  }
  if (handle) {
    fill_in(library, handle);
    real_bound[library] = 1;
  }
  dlerror();  // the job must not see the errors of this search
}
