package stacktest

import (
	"time"

	"golang.org/x/sys/unix"
)

// CPU reads a process's own clock, which counts nanoseconds where /proc counts ticks.
func (s *Stack) CPU(pid int) time.Duration {
	var used unix.Timespec
	s.Must(unix.ClockGettime(int32(^pid<<3|2), &used)) // the id that clock_getcpuclockid makes
	return time.Duration(used.Nano())
}
