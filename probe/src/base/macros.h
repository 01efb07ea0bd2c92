// Shorthands for the compiler.
#pragma once

#define EXPORT __attribute__((visibility("default")))

// A preloaded library can use the model that reaches a thread's variable without a call.
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define COUNT(array) (sizeof(array) / sizeof *(array))

// Each evaluates an argument twice.
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
