// The connection to the collector. Nothing here waits: what finds no room is refused.
#include "probe.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { BUFFER = 8 << 20, FOR_LAUNCHES = 7 << 20 };  // launches never crowd out the totals
enum { WORTH_A_WRITE = 32 << 10 };                  // fewer bytes of launches wait for the next report

struct link collector;

static int fd;
static struct stat identity;
static char *buffer;
static size_t sent, filled;
static bool due;  // what is in the buffer is to be sent now

// The job may close descriptors that it did not open, and get the number again for a file of its own.
static bool still_ours(void) {
  struct stat now;
  return !fstat(fd, &now) && now.st_dev == identity.st_dev && now.st_ino == identity.st_ino;
}

static void disconnect(void) {
  if (collector.up && still_ours()) close(fd);
  uint64_t unsaved = collector.launches > collector.ack.launches ? collector.launches - collector.ack.launches : 0;
  collector = (struct link){.dropped_launches = collector.dropped_launches + unsaved};
  sent = filled = 0;
}

bool link_open(void) {
  if (!buffer && !(buffer = malloc(BUFFER))) return false;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  memcpy(address.sun_path, settings.socket, sizeof address.sun_path);
  if ((fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) < 0) return false;
  if (fd <= STDERR_FILENO) {  // it would get the output of a job that has closed its own
    int low = fd;
    fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(low);
  }
  collector.up = !fstat(fd, &identity) && !connect(fd, (struct sockaddr *)&address, sizeof address);
  if (!collector.up) close(fd);
  return collector.up;
}

bool link_write(enum frame frame, const void *head, size_t head_size, const void *tail, size_t tail_size) {
  struct wire_header header = {head_size + tail_size, frame};
  size_t size = sizeof header + header.size;
  if (!collector.up || filled - sent + size > (frame == FRAME_LAUNCH ? FOR_LAUNCHES : BUFFER - MAX_FRAME)) return false;
  if (filled + size > BUFFER) {
    memmove(buffer, buffer + sent, filled -= sent);
    sent = 0;
  }
  char *end = mempcpy(mempcpy(buffer + filled, &header, sizeof header), head, head_size);
  if (tail_size) memcpy(end, tail, tail_size);
  filled += size;
  due |= frame != FRAME_LAUNCH || filled >= WORTH_A_WRITE;
  return true;
}

bool link_pump(void) {
  if (!collector.up) return false;
  if (!still_ours()) return disconnect(), false;
  struct wire_ack ack;
  ssize_t n;
  while ((n = recv(fd, &ack, sizeof ack, 0)) == sizeof ack) collector.ack = ack;
  if (n >= 0 || errno != EAGAIN) return disconnect(), false;
  if (!due) return false;
  size_t before = sent;
  while (sent < filled && (n = send(fd, buffer + sent, filled - sent, MSG_NOSIGNAL)) > 0) sent += n;
  if (sent == filled) return sent = filled = 0, due = false;
  if (errno != EAGAIN) return disconnect(), false;
  return sent != before;
}

void link_forget(void) {
  disconnect();
  collector.dropped_launches = 0;
}
