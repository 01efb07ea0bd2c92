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
	bornAt   int64 // the scan at which it started, or opened the driver
	isRead   bool
	isClient bool
}

func (c *schedule) born(s *scan, age, interval time.Duration) {
	c.bornAt, c.isRead = s.number-int64(max(age, 0)/interval), true
	if !s.fresh {
		c.bornAt = s.number // it has only just become of interest
	}
}

func (c *schedule) due(s *scan, pid int32, isClient bool) depth {
	changed := c.isClient != isClient
	if c.isClient = isClient; changed && isClient {
		c.bornAt = s.number
	}
	age, turn := s.number-c.bornAt, s.number+int64(pid)*7
	switch {
	case !c.isRead || changed || s.fresh || age < mappingScans && age&(age-1) == 0 || turn%mappingScans == 0:
		return mappings
	case turn%memoryScans == 0:
		return memory
	case age < queueScans || turn%queueScans == 0:
		return queues
	}
	return none
}
