// The ways out of a process image that run no exit handler. Python's multiprocessing takes them.
// Each flushes the session first.
#pragma once
#include <stdlib.h>
#include <unistd.h>

#include "base/macros.h"

EXPORT __typeof__(execve) execve;
EXPORT __typeof__(execvpe) execvpe;
EXPORT __typeof__(fexecve) fexecve;
EXPORT __typeof__(execv) execv;
EXPORT __typeof__(execvp) execvp;
EXPORT __typeof__(execl) execl;
EXPORT __typeof__(execlp) execlp;
EXPORT __typeof__(execle) execle;
EXPORT __typeof__(_exit) _exit;
EXPORT __typeof__(_Exit) _Exit;
