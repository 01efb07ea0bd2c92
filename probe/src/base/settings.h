// The probe's settings, from the environment. `gpuledger run` checks them; here a bad value means the default.
#pragma once
#include <stdbool.h>

struct settings {
  char socket[108];  // where the collector listens
  bool all;          // time and keep every launch
  double budget;     // the share of the job's time that timing may cost
  double keep;       // launches kept one by one, a second and device
};
extern struct settings settings;

// settings_read fills in `settings`, once. It runs when the library is loaded, as the job may clear its environment.
// Another library's constructor can launch before that, so the session calls it too.
void settings_read(void);
