// A session is the probe's life in one process image, from the start of a runtime to exit or exec.
// A forked child begins without one.
#pragma once
#include "wire.h"

// session_start starts the session and its reporter, unless they have started.
void session_start(void);

// session_runtime_started follows a call that has started a runtime. From then on, the reporter may call that runtime.
void session_runtime_started(enum api api);

// session_flush waits until the collector has saved everything, for a second at most. It does nothing in a process
// that has no session of its own. It may be called after vfork, and from a signal handler.
void session_flush(void);

// session_flush_at_exit registers an exit handler. Handlers run last first, so this one runs before the teardown of
// whatever the runtime has set up so far.
void session_flush_at_exit(void);
