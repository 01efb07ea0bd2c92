#include "state/histogram.h"

#include <stdbool.h>
#include <stdlib.h>

#include "wire.h"

enum { MAX_ALL_BUCKETS = 256 << 10 };

static size_t all_buckets;

// The whole part of 16 log2(ns), as schema.Bucket has it. Each squaring yields one more bit of the logarithm.
static int bucket_number(int64_t ns) {
  if (ns < 1) {
    return 0;
  }

  int number = 63 - __builtin_clzll(ns);
  double mantissa = (double)ns / (1ULL << number);
  for (int bit = 0; bit < 4; bit++) {
    mantissa *= mantissa;
    number *= 2;
    if (mantissa >= 2) {
      mantissa /= 2;
      number++;
    }
  }
  return number;
}

static struct bucket *nearest_bucket(struct histogram *histogram, int number) {
  struct bucket *nearest = NULL;
  for (int i = 0; i < histogram->bucket_count; i++) {
    struct bucket *bucket = &histogram->buckets[i];
    if (!nearest || abs(bucket->number - number) < abs(nearest->number - number)) {
      nearest = bucket;
    }
  }
  return nearest;
}

// bucket_for finds or adds a bucket. Past the limits the nearest one stands in, but the first is always added.
static struct bucket *bucket_for(struct histogram *histogram, int number) {
  struct bucket *nearest = nearest_bucket(histogram, number);
  bool full = histogram->bucket_count >= MAX_BUCKETS || all_buckets >= MAX_ALL_BUCKETS;
  if (nearest && (nearest->number == number || full)) {
    return nearest;
  }

  struct bucket *grown = realloc(histogram->buckets, (histogram->bucket_count + 1) * sizeof *grown);
  if (!grown) {
    return nearest;
  }

  struct bucket *added = &grown[histogram->bucket_count];
  *added = (struct bucket){.number = number};
  histogram->buckets = grown;
  histogram->bucket_count++;
  all_buckets++;
  return added;
}

void histogram_add(struct histogram *histogram, int64_t ns, uint32_t weight) {
  struct bucket *bucket = bucket_for(histogram, bucket_number(ns));
  if (bucket) {
    bucket->weight += weight;
  }
}

void histograms_forget(void) {
  all_buckets = 0;
}
