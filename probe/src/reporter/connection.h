// The connection to the collector, for the reporter only. Nothing here waits: what finds no room is refused.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "wire.h"

struct connection {
  bool up;
  bool awaits_answer;        // the collector has been told of the journal, and has not yet opened it
  uint64_t launches;         // written to this connection
  int64_t dropped_launches;  // in the whole session
  struct wire_ack ack;       // the collector's latest
};
extern struct connection connection;

bool connection_open(void);

// connection_write buffers a frame, and tells whether there was room for it.
bool connection_write(enum frame frame, const void *head, size_t head_size, const void *tail, size_t tail_size);

// connection_exchange reads acknowledgements, sends what the socket takes, and notices a collector that has gone.
// It tells whether the collector is working off a backlog, so that it is worth calling again soon.
bool connection_exchange(void);

void connection_forget(void);
