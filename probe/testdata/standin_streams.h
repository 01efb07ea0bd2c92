// The streams of standin_hip.c, with their captures and their events.
#pragma once
#include "standin_state.h"

int hipStreamCreate(void **stream) {
  ENTER;
  struct stream *s = streams;
  while (s->live) {
    s++;
    CHECK(s < streams + STREAMS);
  }
  *s = (struct stream){.live = true, .device = current};
  *stream = s;
  return leave(0);
}

int hipExtStreamCreateWithCUMask(void **stream, uint32_t words, const uint32_t *mask) {
  return words ? hipStreamCreate(stream) : INVALID_VALUE;
}

int hipStreamDestroy(void *stream) {
  ENTER;
  find(stream)->live = false;
  return leave(0);
}

int hipThreadExchangeStreamCaptureMode(int *mode) {
  ENTER;
  int old = capture_mode;
  capture_mode = *mode;
  *mode = old;
  return leave(0);
}

int hipGetStreamDeviceId(void *stream) {
  pthread_mutex_lock(&lock);
  int device = find(stream) ? find(stream)->device : -1;
  pthread_mutex_unlock(&lock);
  return device;
}

int hipStreamIsCapturing(void *stream, int *status) {
  ENTER;
  REFUSE(!find(stream), INVALID_HANDLE);
  REFUSE(!stream && captures, CAPTURE_IMPLICIT);
  *status = find(stream)->capturing;
  return leave(0);
}

// Also under a name that the probe does not wrap.
int standin_begin_capture(void *stream) {
  ENTER;
  struct stream *s = find(stream);
  s->capturing = true;
  s->spoiled = false;
  hipGraphCreate((void **)&s->captured, 0);
  captures++;
  return leave(0);
}

int hipStreamBeginCapture(void *stream, int mode) {
  return standin_begin_capture(stream);
}

int hipStreamEndCapture(void *stream, void **graph) {
  ENTER;
  struct stream *s = find(stream);
  s->capturing = false;
  captures--;
  REFUSE(s->spoiled, CAPTURE_INVALIDATED);
  *graph = s->captured;
  return leave(0);
}

// ---- events

static struct event *usable(void *handle) {
  struct event *e = handle;
  CHECK(!forked && e->resets == resets[e->device]);
  return e;
}

int hipEventCreateWithFlags(void **event, uint32_t flags) {
  ENTER;
  REFUSE(release == 5 && flags > 7, INVALID_VALUE);
  struct event *e = malloc(sizeof *e);
  *e = (struct event){.device = current, .resets = resets[current]};
  *event = e;
  return leave(0);
}

int hipEventRecord(void *event, void *stream) {
  struct event *e = usable(event);
  ENTER;
  struct stream *s = find(stream);
  CHECK(s && s->device == e->device && stream != (void *)1);
  CHECK(!s->capturing);  // it would become a node of the job's graph
  if (!stream && captures) {
    spoil_captures();
  }
  e->stream = s;
  e->at = enqueue(s, MARKER_NS);
  e->exact_at = s->work_ns + loading_ns;
  return leave(0);
}

int hipEventQuery(void *event) {
  struct event *e = usable(event);
  ENTER;
  CHECK(!e->stream || e->stream->live);
  if (captures && (capture_mode != RELAXED || (e->stream && e->stream->capturing))) {
    spoil_captures();
    return leave(CAPTURE_UNSUPPORTED);
  }
  return leave(e->at > now() ? NOT_READY : 0);
}

int hipEventElapsedTime(float *ms, void *start, void *stop) {
  struct event *a = usable(start), *b = usable(stop);
  ENTER;
  CHECK(a->device == b->device && a->at && b->at);
  REFUSE(a->at > now() || b->at > now(), NOT_READY);
  int64_t ns = exact ? b->exact_at - a->exact_at : b->at - a->at;
  *ms = ns / 1e6;
  return leave(0);
}
