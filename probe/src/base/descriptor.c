#include "base/descriptor.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

bool descriptor_adopt(struct descriptor *descriptor, int opened) {
  int fd = opened;
  // The job has closed a standard stream. Under that number, the file would get the job's output.
  if (opened >= 0 && opened <= STDERR_FILENO) {
    fd = fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(opened);
  }
  if (fd < 0) {
    return false;
  }

  struct stat file;
  if (syscall(SYS_fstat, fd, &file) != 0) {
    close(fd);
    return false;
  }
  *descriptor = (struct descriptor){fd, file.st_dev, file.st_ino};
  return true;
}

bool descriptor_is_ours(const struct descriptor *descriptor) {
  struct stat file;
  return syscall(SYS_fstat, descriptor->fd, &file) == 0 && file.st_dev == descriptor->device &&
         file.st_ino == descriptor->inode;
}

void descriptor_close(const struct descriptor *descriptor) {
  if (descriptor_is_ours(descriptor)) {
    close(descriptor->fd);
  }
}
