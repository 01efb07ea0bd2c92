// The ways out of a process image that run no exit handler. Python's multiprocessing takes them.
#include "probe.h"

#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXECS(X) X(execve) X(execvpe) X(fexecve)
#define POINTER(name) static __typeof__(&name) next_##name;
#define LOOK_UP(name) next_##name = symbols_next(#name);
EXECS(POINTER)

// Ahead of time, as dlsym is not safe after vfork or in a signal handler.
__attribute__((constructor)) static void look_up(void) { EXECS(LOOK_UP) }

static void before_exec(void) {
  if (!next_fexecve) look_up();
  session_flush();
}

EXPORT int execve(const char *path, char *const argv[], char *const envp[]) { return before_exec(), next_execve(path, argv, envp); }
EXPORT int execvpe(const char *file, char *const argv[], char *const envp[]) { return before_exec(), next_execvpe(file, argv, envp); }
EXPORT int fexecve(int fd, char *const argv[], char *const envp[]) { return before_exec(), next_fexecve(fd, argv, envp); }
EXPORT int execv(const char *path, char *const argv[]) { return execve(path, argv, environ); }
EXPORT int execvp(const char *file, char *const argv[]) { return execvpe(file, argv, environ); }

// ARGV gathers the arguments up to NULL into argv, and leaves `rest` after them.
#define ARGV(first)                                                   \
  va_list rest;                                                       \
  size_t n = 1;                                                       \
  va_start(rest, first);                                              \
  while (va_arg(rest, char *)) n++;                                   \
  va_end(rest);                                                       \
  char *argv[n + 1];                                                  \
  argv[0] = (char *)first;                                            \
  va_start(rest, first);                                              \
  for (size_t i = 1; i <= n; i++) argv[i] = va_arg(rest, char *)

EXPORT int execl(const char *path, const char *first, ...) {
  ARGV(first);
  va_end(rest);
  return execve(path, argv, environ);
}

EXPORT int execlp(const char *file, const char *first, ...) {
  ARGV(first);
  va_end(rest);
  return execvpe(file, argv, environ);
}

EXPORT int execle(const char *path, const char *first, ...) {
  ARGV(first);
  char **envp = va_arg(rest, char **);
  va_end(rest);
  return execve(path, argv, envp);
}

EXPORT void _exit(int status) {
  session_flush();
  for (;;) syscall(SYS_exit_group, status);
}

EXPORT void _Exit(int status) { _exit(status); }
