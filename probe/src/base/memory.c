#include "base/memory.h"

#include <stdlib.h>

// This exists only in a job that was built with a sanitizer.
void __lsan_ignore_object(const void *memory) __attribute__((weak));

void memory_adopt(const void *memory) {
  if (memory && __lsan_ignore_object) {
    __lsan_ignore_object(memory);
  }
}

void *memory_take(size_t size) {
  void *memory = calloc(1, size);
  memory_adopt(memory);
  return memory;
}
