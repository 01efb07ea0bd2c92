// Decides which launches are timed. Each is timed with a probability that is fixed before it runs,
// and weighs the inverse of that, so totals are unbiased however the probabilities move.
//
// Half the budget is shared equally among the active kernels, so that rare ones are always timed.
// The other half follows GPU time, so that long ones are.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "state/counters.h"

// sampling_choose returns the weight of the launch that is about to be made, or 0 to leave it untimed.
uint32_t sampling_choose(struct counter *counter);

// sampling_empty_pair tells whether a timed HIP launch also measures what its events add. A device's first ones do,
// and then a few. What a timed launch is taken to cost includes them.
bool sampling_empty_pair(uint32_t device);

// sampling_review lowers the period of kernels that have become rare. The reporter calls it every second.
void sampling_review(void);

// sampling_keep tells the reporter whether a timed launch is also sent one by one.
bool sampling_keep(uint32_t device);

void sampling_forget(void);
