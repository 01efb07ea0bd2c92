#include "launches/hip_captures.h"

#include "libraries/real.h"

// A capture that the job spoiled ends too, with one of these errors.
enum { CAPTURE_INVALIDATED = 901, CAPTURE_UNJOINED = 904 };

_Atomic int hip_captures;

void hip_capture_before_begin(void) {
  hip_captures++;
}

void hip_capture_after_begin(int status) {
  if (status != 0) {
    hip_captures--;
  }
}

void hip_capture_after_end(int status) {
  bool ended = status == 0 || status == CAPTURE_INVALIDATED || status == CAPTURE_UNJOINED;
  if (ended && hip_captures > 0) {
    hip_captures--;
  }
}

bool hip_is_capturing(void *stream) {
  int capture_status = 0;
  if (!real.hipStreamIsCapturing || real.hipStreamIsCapturing(stream, &capture_status) != 0) {
    return false;
  }
  return capture_status != 0;
}
