// Package kmsg finds amdgpu's faults and resets in the kernel's log.
package kmsg

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"syscall"
	"time"
)

// A Record is one line of the log.
type Record struct {
	Sequence int64
	LoggedAt time.Duration // since boot, by a clock that drifts from the others
	// Text is nil for a line that a program wrote. The kernel marks those, whatever they claim.
	Text []byte
}

// A Reader reads /dev/kmsg, or a plain file of the same records that grows. It never waits.
type Reader struct {
	path   string
	fd     int
	buffer []byte
	filled int
}

// Open starts at the oldest record that the kernel still has.
func Open(path string) (*Reader, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	const longestRecord = 8192 // the device refuses a smaller buffer
	return &Reader{path: path, fd: fd, buffer: make([]byte, 2*longestRecord)}, nil
}

// Close implements io.Closer.
func (r *Reader) Close() error { return syscall.Close(r.fd) }

// Read hands over about as many records as it is allowed, and reports whether those were all.
// A record's text is good only during the call.
func (r *Reader) Read(allowed int, take func(Record)) (isAtEnd bool, err error) {
	for allowed > 0 {
		allowed--
		n, err := syscall.Read(r.fd, r.buffer[r.filled:])
		switch {
		case errors.Is(err, syscall.EAGAIN), err == nil && n == 0:
			return true, nil
		case errors.Is(err, syscall.EPIPE), errors.Is(err, syscall.EINTR):
			continue // after EPIPE, the next record's number tells how many were overwritten
		case err != nil:
			return false, &os.PathError{Op: "read", Path: r.path, Err: err}
		}

		read := r.buffer[:r.filled+n]
		whole := bytes.LastIndexByte(read, '\n') + 1
		for line := range bytes.Lines(read[:whole]) {
			if record, ok := parseRecord(line); ok {
				take(record)
				allowed--
			}
		}
		r.filled = copy(r.buffer, read[whole:])
		if r.filled > len(r.buffer)/2 {
			r.filled = 0 // no record is so long
		}
	}
	return false, nil
}

// parseRecord reads PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;TEXT. The further lines of a record start with a space.
func parseRecord(line []byte) (_ Record, ok bool) {
	header, text, _ := bytes.Cut(bytes.TrimSuffix(line, []byte("\n")), []byte(";"))
	var numbers [3]int64
	for i := range numbers {
		var digits []byte
		digits, header, _ = bytes.Cut(header, []byte(","))
		number, err := strconv.ParseUint(string(digits), 10, 53)
		if err != nil {
			return Record{}, false
		}
		numbers[i] = int64(number)
	}

	const levels = 8 // the rest of the priority is the facility, which is 0 for the kernel alone
	if numbers[0] >= levels {
		text = nil
	}
	return Record{Sequence: numbers[1], LoggedAt: time.Duration(numbers[2]) * time.Microsecond, Text: text}, true
}
