// Hashes. They are the same in every process and release, as graphs' names are made from them.
#pragma once
#include <stddef.h>
#include <stdint.h>

// 2^64 divided by the golden ratio. Multiplying by it spreads neighbouring numbers over the high bits.
#define GOLDEN_RATIO_64 0x9e3779b97f4a7c15

// hash_slot returns a key's place in a table of 2^bits.
static inline uint64_t hash_slot(uint64_t key, int bits) {
  return key * GOLDEN_RATIO_64 >> (64 - bits);
}

// hash_mix makes every bit depend on all others. It is the last step of SplitMix64.
static inline uint64_t hash_mix(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// hash_bytes is FNV-1a.
static inline uint64_t hash_bytes(const void *bytes, size_t size) {
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t i = 0; i < size; i++) {
    hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
  }
  return hash;
}
