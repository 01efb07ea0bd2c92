// Frames in memory that the collector can still read when the process has been killed. Frames are only ever added.
// The counts among them are raised where they lie, so a launch costs no more for it.
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "wire.h"

// journal_add returns the copy of `head`, which `tail` follows, or NULL if there is no room. Callers hold shared_lock.
void *journal_add(enum frame frame, const void *head, size_t head_size, const void *tail, size_t tail_size);

// journal_find says where the collector finds the journal. It fails if the memory could not be shared.
bool journal_find(struct wire_journal *place);

void journal_forget(void);
