package refresh

import (
	"sync"
	"time"
)

const (
	// In a backlog, what is derived for a job or a host is outdated by its next message a moment later. So each waits
	// until the backlog is over, or for this long. It is the time between two windows of samples, so a backlog
	// derives nothing more often than a fleet does that is up to date.
	patience = 2 * time.Minute
	// A backlog begins once late messages have kept landing for this long, and ends when none has for as long.
	lull = time.Second
)

// A backlog follows the landing of late messages.
type backlog struct {
	mu          sync.Mutex
	first, last time.Time
}

func (b *backlog) note(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if now.Sub(b.last) > lull {
		b.first = now
	}
	b.last = now
}

func (b *backlog) isOn(now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return now.Sub(b.last) <= lull && b.last.Sub(b.first) >= lull
}
