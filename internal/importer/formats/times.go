package formats

import "math"

const (
	// LeastUnixNS tells the two clocks apart. No host has been up for 1e18 ns, and Unix time passed it in 2001.
	LeastUnixNS = 1e18
	// maxDuration is a year in ns. It keeps a corrupt timestamp out of every sum.
	maxDuration = 365 * 24 * 3600 * 1e9
)

// span sets a launch's times, and reports whether they can be real. Profilers write 0 for a time that they did not
// get, and readers pass 0 for one that is missing.
func (l *Launch) span(start, end uint64) bool {
	l.Start, l.Duration = int64(start), int64(end-start)
	return start > 0 && start <= end && end <= math.MaxInt64/2 && end-start <= maxDuration
}

// dropStrayClock skips the launches that do not count in Unix time, if others of the file do.
// Such a launch would begin its job in 1970.
func (f *File) dropStrayClock() {
	if f.unixLaunches > 0 {
		f.Untimed += f.Launches - f.unixLaunches
		f.Launches = f.unixLaunches
	}
}

func (f *File) isOfStrayClock(l *Launch) bool { return f.unixLaunches > 0 && l.Start < LeastUnixNS }
