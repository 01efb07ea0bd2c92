package collector

import "time"

// depth is how much of a process is reread.
type depth int

const (
	none     depth = iota
	queues         // its identity and its new queues
	memory         // also its affinity, and its memory on every GPU that it may open
	mappings       // also its libraries, which takes the lock on its address space
)

// The periods, in scans, at which a settled process is reread.
const (
	queueScans   = 10
	memoryScans  = 300
	mappingScans = 600
)

// A schedule rereads a process in full when its age doubles, since libraries load and
// GPUs are chosen early. Settled processes take turns, spread out by their pids.
type schedule struct {
	startScan int64 // the scan at which it started, or opened the driver
	isRead    bool
	isClient  bool
}

// start is called after the first reading. A process that was there before the run began keeps its age.
// Any other counts as new, since it has only now begun to be watched.
func (c *schedule) start(s *scan, age, interval time.Duration) {
	c.isRead = true
	c.startScan = s.number
	if s.fresh {
		c.startScan -= int64(max(age, 0) / interval)
	}
}

func (c *schedule) due(s *scan, pid int32, isClient bool) depth {
	changed := c.isClient != isClient
	c.isClient = isClient
	if changed && isClient {
		c.startScan = s.number
	}

	age := s.number - c.startScan
	hasDoubled := age < mappingScans && age&(age-1) == 0 // zero or a power of two
	turn := s.number + int64(pid)*7
	switch {
	case !c.isRead || changed || s.fresh || hasDoubled || turn%mappingScans == 0:
		return mappings
	case turn%memoryScans == 0:
		return memory
	case age < queueScans || turn%queueScans == 0:
		return queues
	}
	return none
}
