// A file descriptor of the probe's own, in a process whose job knows nothing of it.
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct descriptor {
  int fd;
  uint64_t device, inode;  // of the file, when it was opened
};

// descriptor_adopt takes over the result of a call that opens a file, and tells whether all went well.
bool descriptor_adopt(struct descriptor *descriptor, int opened);

// The job may close descriptors that it did not open, and get the number again for a file of its own.
bool descriptor_is_ours(const struct descriptor *descriptor);

// descriptor_close leaves alone a number that has become the job's.
void descriptor_close(const struct descriptor *descriptor);
