// The reporter: the one thread of the probe's own. These are the requests that the job's threads make of it.
#pragma once
#include <stdint.h>

void reporter_start(int64_t session_id);

// reporter_await_collector waits, once and for a second at most, until the collector has opened the journal. It can do
// that only while the process lives. There is no wait if no collector listens.
void reporter_await_collector(void);

// reporter_await_launches gives it a moment to read the events of launches that have finished.
void reporter_await_launches(void);

// reporter_flush has it send everything, and waits up to a second until the collector has saved that.
// It may be called from a signal handler.
void reporter_flush(void);

// reporter_expect_exit makes the next flush its last use of the runtimes.
void reporter_expect_exit(void);

void reporter_forget(void);
