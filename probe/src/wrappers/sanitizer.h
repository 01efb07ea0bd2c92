// Lets a job that was built with AddressSanitizer start with the probe loaded ahead of the sanitizer.
#pragma once

#include "base/macros.h"

EXPORT const char *__asan_default_options(void);
