#include "state/journal.h"

#include <fcntl.h>
#include <linux/memfd.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/locks.h"

// All are under shared_lock. Only the pages that are written take memory.
static char *memory;
static size_t filled;
static bool is_shared;
static struct descriptor file;

static void *map(int flags, int fd) {
  void *mapped = mmap(NULL, MAX_JOURNAL, PROT_READ | PROT_WRITE, flags, fd, 0);
  return mapped == MAP_FAILED ? NULL : mapped;
}

static void *map_shared(void) {
  // A file that grows past the job's limit would kill the job, by SIGXFSZ.
  struct rlimit file_size;
  if (getrlimit(RLIMIT_FSIZE, &file_size) != 0 || file_size.rlim_cur < MAX_JOURNAL) {
    return NULL;
  }
  if (!descriptor_adopt(&file, syscall(SYS_memfd_create, "gpuledger", MFD_CLOEXEC | MFD_ALLOW_SEALING))) {
    return NULL;
  }

  // So would one that somebody shrank, by SIGBUS.
  bool sealed = ftruncate(file.fd, MAX_JOURNAL) == 0 &&
                fcntl(file.fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
  void *mapped = sealed ? map(MAP_SHARED, file.fd) : NULL;
  if (!mapped) {
    descriptor_close(&file);
  }
  return mapped;
}

static bool ensure_memory(void) {
  if (!memory) {
    memory = map_shared();
    is_shared = memory != NULL;
  }
  if (!memory) {
    memory = map(MAP_PRIVATE | MAP_ANONYMOUS, -1);
  }
  return memory != NULL;
}

void *journal_add(enum frame frame, const void *head, size_t head_size, const void *tail, size_t tail_size) {
  size_t size = sizeof(struct wire_header) + head_size + tail_size;
  size_t padded = (size + JOURNAL_ALIGNMENT - 1) / JOURNAL_ALIGNMENT * JOURNAL_ALIGNMENT;
  if (!ensure_memory() || filled + padded > MAX_JOURNAL) {
    return NULL;
  }

  struct wire_header *header = (struct wire_header *)(memory + filled);
  char *body = (char *)(header + 1);
  memcpy(body, head, head_size);
  if (tail_size > 0) {
    memcpy(body + head_size, tail, tail_size);
  }
  header->size = head_size + tail_size;
  // The type comes last, so a process that is killed here leaves no half of a frame.
  __atomic_store_n(&header->frame, frame, __ATOMIC_RELEASE);
  filled += padded;
  return body;
}

bool journal_find(struct wire_journal *place) {
  pthread_mutex_lock(&shared_lock);
  bool found = ensure_memory() && is_shared;
  *place = (struct wire_journal){.fd = file.fd, .inode = file.inode};
  pthread_mutex_unlock(&shared_lock);
  return found;
}

void journal_forget(void) {
  if (memory) {
    munmap(memory, MAX_JOURNAL);
  }
  if (is_shared) {
    descriptor_close(&file);
  }
  memory = NULL;
  filled = 0;
  is_shared = false;
}
