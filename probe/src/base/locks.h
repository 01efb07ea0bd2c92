// The probe's two locks. A thread that needs both takes runtime_lock first.
#pragma once
#include <pthread.h>

// Held by the reporter while it calls a runtime.
extern pthread_mutex_t runtime_lock;

// Guards what the job's threads and the reporter share. Never held across a call into a runtime or a socket.
extern pthread_mutex_t shared_lock;

// locks_forget frees both, as the threads that held them do not exist in a forked child.
void locks_forget(void);
