// Lets the probe load under glibc 2.17 and later, whichever release it was built with. A job's container may be older
// than its host, and a preloaded library that needs a newer glibc stops every program in it from starting.
// The build puts this file ahead of every other. stat and fstat have no old version, so the probe makes those system
// calls itself.
#pragma once

#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define FIRST_GLIBC "GLIBC_2.17"
#endif

#ifdef FIRST_GLIBC
#define USE_FIRST(called, name) __asm__(".symver " #called "," #name "@" FIRST_GLIBC)

// These got new versions when they moved into libc.so.6.
USE_FIRST(dladdr, dladdr);
USE_FIRST(dlclose, dlclose);
USE_FIRST(dlerror, dlerror);
USE_FIRST(dlopen, dlopen);
USE_FIRST(dlvsym, dlvsym);
USE_FIRST(pthread_create, pthread_create);
USE_FIRST(pthread_detach, pthread_detach);
USE_FIRST(pthread_key_create, pthread_key_create);
USE_FIRST(pthread_once, pthread_once);
USE_FIRST(pthread_setspecific, pthread_setspecific);
USE_FIRST(pthread_sigmask, pthread_sigmask);

// The headers of glibc 2.38 rename these.
USE_FIRST(__isoc23_sscanf, sscanf);
USE_FIRST(__isoc23_strtol, strtol);
#endif
