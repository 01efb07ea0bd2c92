// What the reporter tells the collector. Everything but the launches is cumulative,
// and is sent anew on each connection, so a collector that restarts misses nothing.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "state/timings.h"

// report_connect connects and greets the collector, unless the connection is still up.
void report_connect(int64_t session_id);

// report_regularly sends what is new, and the totals when they are due. It is called every second.
void report_regularly(void);

// report_launch sends one timed launch, or counts it as dropped.
void report_launch(struct timing *timing);

// report_totals sends all that is cumulative, and sets *changed if any kernel's total had changed.
// It returns false if there was no room, and goes on from there next time.
bool report_totals(bool *changed);

// report_status ends a report. Unless `sync` is 0, the process is ending and wants that number acknowledged.
// It returns false if there was no room.
bool report_status(uint32_t sync);
