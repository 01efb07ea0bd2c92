#include "wrappers/lookup.h"

#include "wrappers/hip_graphs.h"
#include "wrappers/hip_kernels.h"
#include "wrappers/hip_runtime.h"
#include "wrappers/hipdnn.h"
#include "wrappers/opencl.h"

struct wrapped {
  enum library library;
  const char *name;
  void **real;
  void *wrapper;
};

#define WRAPPED_ROW(library, result, name, ...) {library, TEXT(name), (void **)&real.name, (void *)name},
static const struct wrapped all_wrapped[] = {WRAPPED(WRAPPED_ROW)};

// This is not strcmp, as sanitizers and allocators use dlsym before their own wrappers of the C library work.
static bool same_name(const char *a, const char *b) {
  size_t i = 0;
  while (a[i] && a[i] == b[i]) {
    i++;
  }
  return a[i] == b[i];
}

static const struct wrapped *find_wrapped(const char *name) {
  for (size_t i = 0; i < COUNT(all_wrapped); i++) {
    if (same_name(name, all_wrapped[i].name)) {
      return &all_wrapped[i];
    }
  }
  return NULL;
}

// A program that tests for a function must find it only if it would without the probe:
// among its own dependencies, or globally.
static void *find_without_probe(void *handle, const struct wrapped *function, void *caller) {
  void *found = NULL;
  void *callers_library = handle == RTLD_DEFAULT ? real_library_at(caller) : NULL;
  if (callers_library) {
    found = real_dlsym()(callers_library, function->name);
    dlclose(callers_library);
  }
  if (!found || found == function->wrapper) {
    found = real_next(function->name);
  }
  return found;
}

static __attribute__((noinline)) void *look_up_wrapped(void *handle, const struct wrapped *function, void *caller) {
  real_bind_once(function->library, function->name);
  void *found = real_dlsym()(handle, function->name);
  if (found == function->wrapper) {
    found = find_without_probe(handle, function, caller);
  }

  bool is_behind_wrapper = found && found == *function->real;
  return is_behind_wrapper ? function->wrapper : found;
}

// glibc decides what RTLD_NEXT and RTLD_DEFAULT mean from the return address,
// so the last line must compile to a jump. It does at -O2, and a test checks it.
void *dlsym(void *restrict handle, const char *restrict name) {
  const struct wrapped *function = handle == RTLD_NEXT ? NULL : find_wrapped(name);
  if (function) {
    return look_up_wrapped(handle, function, __builtin_return_address(0));
  }
  return real_dlsym()(handle, name);
}

// substitute_wrapper goes by address, as HIP may answer with another function than was named, such as its per-thread
// form. It returns `status`.
static int substitute_wrapper(int status, void **found) {
  if (status != 0 || !found || !*found) {
    return status;
  }
  for (size_t i = 0; i < COUNT(all_wrapped); i++) {
    if (*all_wrapped[i].real == *found) {
      *found = all_wrapped[i].wrapper;
    }
  }
  return status;
}

int hipGetProcAddress(const char *name, void **found, int version, uint64_t flags, int *status) {
  if (!BOUND(HIP, hipGetProcAddress)) {
    return HIP_NOT_SUPPORTED;
  }
  return substitute_wrapper(real.hipGetProcAddress(name, found, version, flags, status), found);
}

int hipGetProcAddress_spt(const char *name, void **found, int version, uint64_t flags, int *status) {
  if (!BOUND(HIP, hipGetProcAddress_spt)) {
    return HIP_NOT_SUPPORTED;
  }
  return substitute_wrapper(real.hipGetProcAddress_spt(name, found, version, flags, status), found);
}

int hipGetDriverEntryPoint(const char *name, void **found, uint64_t flags, int *status) {
  if (!BOUND(HIP, hipGetDriverEntryPoint)) {
    return HIP_NOT_SUPPORTED;
  }
  return substitute_wrapper(real.hipGetDriverEntryPoint(name, found, flags, status), found);
}

int hipGetDriverEntryPoint_spt(const char *name, void **found, uint64_t flags, int *status) {
  if (!BOUND(HIP, hipGetDriverEntryPoint_spt)) {
    return HIP_NOT_SUPPORTED;
  }
  return substitute_wrapper(real.hipGetDriverEntryPoint_spt(name, found, flags, status), found);
}
