#include "reporter/connection.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/descriptor.h"
#include "base/memory.h"
#include "base/settings.h"

enum {
  BUFFER_SIZE = 8 << 20,
  ROOM_FOR_LAUNCHES = 7 << 20,  // launches never crowd out the totals
  ROOM_FOR_OTHERS = BUFFER_SIZE - MAX_FRAME,
  WORTH_A_WRITE = 32 << 10,  // fewer bytes of launches wait for the next report
};

struct connection connection;

static struct descriptor collector;

// The bytes from `sent` to `filled` are still to be sent.
static char *buffer;
static size_t sent;
static size_t filled;
static bool send_now;

static void disconnect(void) {
  if (connection.up) {
    descriptor_close(&collector);
  }

  int64_t dropped = connection.dropped_launches;
  if (connection.launches > connection.ack.launches) {
    dropped += connection.launches - connection.ack.launches;
  }
  connection = (struct connection){.dropped_launches = dropped};
  sent = 0;
  filled = 0;
}

bool connection_open(void) {
  if (!buffer) {
    buffer = memory_take(BUFFER_SIZE);
  }
  if (!buffer) {
    return false;
  }
  if (!descriptor_adopt(&collector, socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0))) {
    return false;
  }

  struct sockaddr_un address = {.sun_family = AF_UNIX};
  memcpy(address.sun_path, settings.socket, sizeof address.sun_path);
  connection.up = connect(collector.fd, (struct sockaddr *)&address, sizeof address) == 0;
  if (!connection.up) {
    descriptor_close(&collector);
  }
  return connection.up;
}

static void append(const void *bytes, size_t size) {
  if (size > 0) {
    memcpy(buffer + filled, bytes, size);
  }
  filled += size;
}

bool connection_write(enum frame frame, const void *head, size_t head_size, const void *tail, size_t tail_size) {
  struct wire_header header = {.size = head_size + tail_size, .frame = frame};
  size_t size = sizeof header + header.size;
  size_t unsent = filled - sent;
  size_t room = frame == FRAME_LAUNCH ? ROOM_FOR_LAUNCHES : ROOM_FOR_OTHERS;
  if (!connection.up || unsent + size > room) {
    return false;
  }

  if (filled + size > BUFFER_SIZE) {
    memmove(buffer, buffer + sent, unsent);
    sent = 0;
    filled = unsent;
  }
  append(&header, sizeof header);
  append(head, head_size);
  append(tail, tail_size);

  if (frame != FRAME_LAUNCH || filled >= WORTH_A_WRITE) {
    send_now = true;
  }
  return true;
}

// receive_acks returns false if the connection is broken.
static bool receive_acks(void) {
  for (;;) {
    struct wire_ack ack;
    ssize_t received = recv(collector.fd, &ack, sizeof ack, 0);
    if (received != sizeof ack) {
      return received < 0 && errno == EAGAIN;
    }
    connection.ack = ack;
    connection.awaits_answer = false;
  }
}

// send_buffer returns false if the connection is broken.
static bool send_buffer(void) {
  while (sent < filled) {
    ssize_t taken = send(collector.fd, buffer + sent, filled - sent, MSG_NOSIGNAL);
    if (taken <= 0) {
      return errno == EAGAIN;
    }
    sent += taken;
  }
  return true;
}

bool connection_exchange(void) {
  if (!connection.up) {
    return false;
  }
  if (!descriptor_is_ours(&collector) || !receive_acks()) {
    disconnect();
    return false;
  }
  if (!send_now) {
    return false;
  }

  size_t sent_before = sent;
  if (!send_buffer()) {
    disconnect();
    return false;
  }
  if (sent < filled) {
    return sent != sent_before;
  }

  sent = 0;
  filled = 0;
  send_now = false;
  return false;
}

void connection_forget(void) {
  disconnect();
  connection.dropped_launches = 0;
}
