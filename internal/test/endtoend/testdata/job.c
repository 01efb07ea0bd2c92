// A job that waits, and carries an offload bundle with one entry, as hipcc would leave it.
#include <stdint.h>
#include <unistd.h>

__attribute__((section(".hip_fatbin"), aligned(4096), used)) static const struct {
  char magic[24] __attribute__((nonstring));
  uint64_t entries, offset, size, id_size;
  char id[32], code[8];
} bundle = {"__CLANG_OFFLOAD_BUNDLE__", 1, 88, 8, 31, "hipv4-amdgcn-amd-amdhsa--gfx942", "code"};

int main(void) { return pause(); }
