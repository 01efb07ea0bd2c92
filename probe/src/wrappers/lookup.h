// Hands out the wrappers to programs that look functions up at run time, as Triton does.
#pragma once
#include <dlfcn.h>

#include "base/macros.h"
#include "libraries/real.h"

EXPORT __typeof__(dlsym) dlsym;
WRAPPER(hipGetProcAddress);
WRAPPER(hipGetProcAddress_spt);
WRAPPER(hipGetDriverEntryPoint);
WRAPPER(hipGetDriverEntryPoint_spt);
