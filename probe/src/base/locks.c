#include "base/locks.h"

pthread_mutex_t runtime_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;

void locks_forget(void) {
  runtime_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  shared_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
