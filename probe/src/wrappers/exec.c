#include "wrappers/exec.h"

#include <stdarg.h>
#include <sys/syscall.h>

#include "libraries/real.h"
#include "reporter/session.h"

static __typeof__(&execve) next_execve;
static __typeof__(&execvpe) next_execvpe;
static __typeof__(&fexecve) next_fexecve;

// These are looked up ahead of time, as dlsym is not safe after vfork or in a signal handler.
__attribute__((constructor)) static void look_up(void) {
  next_execve = real_next("execve");
  next_execvpe = real_next("execvpe");
  next_fexecve = real_next("fexecve");
}

static void before_exec(void) {
  // Another library's constructor may run before the probe's.
  if (!next_fexecve) {
    look_up();
  }
  session_flush();
}

int execve(const char *path, char *const argv[], char *const envp[]) {
  before_exec();
  return next_execve(path, argv, envp);
}

int execvpe(const char *file, char *const argv[], char *const envp[]) {
  before_exec();
  return next_execvpe(file, argv, envp);
}

int fexecve(int fd, char *const argv[], char *const envp[]) {
  before_exec();
  return next_fexecve(fd, argv, envp);
}

int execv(const char *path, char *const argv[]) {
  return execve(path, argv, environ);
}

int execvp(const char *file, char *const argv[]) {
  return execvpe(file, argv, environ);
}

// argv_length counts the first argument, those in `others`, and the NULL that ends them. It leaves `others` unread.
static size_t argv_length(va_list *others) {
  va_list copy;
  va_copy(copy, *others);
  size_t length = 2;
  while (va_arg(copy, char *)) {
    length++;
  }
  va_end(copy);
  return length;
}

// fill_argv leaves `others` just past the NULL.
static void fill_argv(char **argv, size_t length, const char *first, va_list *others) {
  argv[0] = (char *)first;
  for (size_t i = 1; i < length; i++) {
    argv[i] = va_arg(*others, char *);
  }
}

int execl(const char *path, const char *first, ...) {
  va_list others;
  va_start(others, first);
  char *argv[argv_length(&others)];
  fill_argv(argv, COUNT(argv), first, &others);
  va_end(others);
  return execve(path, argv, environ);
}

int execlp(const char *file, const char *first, ...) {
  va_list others;
  va_start(others, first);
  char *argv[argv_length(&others)];
  fill_argv(argv, COUNT(argv), first, &others);
  va_end(others);
  return execvpe(file, argv, environ);
}

int execle(const char *path, const char *first, ...) {
  va_list others;
  va_start(others, first);
  char *argv[argv_length(&others)];
  fill_argv(argv, COUNT(argv), first, &others);
  char **envp = va_arg(others, char **);
  va_end(others);
  return execve(path, argv, envp);
}

void _exit(int status) {
  session_flush();
  for (;;) {
    syscall(SYS_exit_group, status);
  }
}

void _Exit(int status) {
  _exit(status);
}
