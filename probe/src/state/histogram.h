// A sparse histogram of durations, for the reporter only. The buckets of all histograms together are bounded.
#pragma once
#include <stdint.h>

struct bucket {
  int number;
  double weight;  // how many launches its samples stand for
};

struct histogram {
  struct bucket *buckets;
  int bucket_count;
};

void histogram_add(struct histogram *histogram, int64_t ns, uint32_t weight);

void histograms_forget(void);
