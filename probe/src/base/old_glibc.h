// The probe must load under glibc 2.17, whichever release built it: a job's container may be older than its host, and
// a preloaded library that needs a newer glibc stops every program in it from starting. So build.go links it to no
// version of any function, and the probe calls none that is newer. It makes the system calls of stat and fstat itself.
#pragma once

// The headers of glibc 2.38 give these two new names.
long old_strtol(const char *text, char **end, int base) __asm__("strtol");
int old_sscanf(const char *text, const char *format, ...) __asm__("sscanf") __attribute__((format(scanf, 2, 3)));
