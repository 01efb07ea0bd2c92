// The libraries' own functions, which the probe finds at run time.
#pragma once
#include <stdbool.h>

#include "base/macros.h"
#include "libraries/functions.h"

// Each is NULL until its library is bound, and where a release lacks it.
#define DECLARE_POINTER(library, result, name, ...) result (*name)(__VA_ARGS__);

struct real {
  WRAPPED(DECLARE_POINTER)
  CALLED(DECLARE_POINTER)
};
extern struct real real;

// WRAPPER declares the probe's export of one of the WRAPPED functions.
#define WRAPPER(name) EXPORT __typeof__(*real.name) name

// real_bind fills in the functions of a library, if it is loaded. `name` is one that it defines.
void real_bind(enum library library, const char *name);
extern _Atomic int real_bound[LIBRARIES];

static inline void real_bind_once(enum library library, const char *name) {
  if (!real_bound[library]) {
    real_bind(library, name);
  }
}

// BOUND tells whether the function behind a wrapper exists, looking for it on first use.
#define TEXT(name) #name
#define BOUND(library, name) (real_bind_once(library, TEXT(name)), real.name != NULL)

// real_dlsym returns the C library's dlsym, which the probe's own hides.
typedef void *(*dlsym_function)(void *handle, const char *name);
dlsym_function real_dlsym(void);

// real_next is dlsym(RTLD_NEXT) on behalf of the probe.
void *real_next(const char *name);

// real_library_at returns a new handle of the library that holds an address, or NULL if that is the probe.
void *real_library_at(void *address);

// real_is_in_hip tells whether an address lies in the HIP runtime.
bool real_is_in_hip(void *address);
