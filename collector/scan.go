package collector

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/schema"
)

// A scan is one round of all sources.
type scan struct {
	number   int64 // counts up; the schedule of slower work
	uptime   time.Duration
	wall     time.Time
	fresh    bool          // a run begins: send the whole state, changed or not
	last     bool          // the collector stops: send what is held back
	patience time.Duration // how long to wait at a gate
}

// every reports whether work with a period of n scans is due. It is on a run's first scan.
func (s *scan) every(n int64) bool { return s.fresh || s.number%n == 0 }

// scanUntil scans at every tick, and a last time when ctx ends.
func (c *collector) scanUntil(ctx context.Context, sources []*watched) {
	ticker := time.NewTicker(c.Interval)
	defer ticker.Stop()
	for number := int64(0); ; number++ {
		s := &scan{number: number, last: c.Once || ctx.Err() != nil, patience: time.Second}
		if c.Once {
			s.patience = 10 * time.Second // there is no later scan to pick up a slow read
		}
		c.scanAll(s, sources)
		if s.last {
			return
		}
		c.doChores(ctx, ticker.C)
	}
}

// doChores returns when the next scan is due.
func (c *collector) doChores(ctx context.Context, tick <-chan time.Time) {
	for {
		select {
		case chore := <-c.chores:
			chore()
			continue
		case <-tick:
		case <-c.wakeUp:
		case <-ctx.Done():
		}
		return
	}
}

func (c *collector) scanAll(s *scan, sources []*watched) {
	var failures []schema.Failure
	for _, w := range sources {
		err := w.scan(s)
		w.log.Note(err)
		failures = append(failures, w.failures.note(s, w.name, err)...)
		c.metrics.noteSource(w.name, err)
	}
	emit(c, schema.Facts, failures...)
	c.beat(s)
	c.metrics.scans.Inc()
	c.metrics.scanned.Store(new(time.Now()))
}

// clock stamps a scan, and starts a run when one is due. It comes first.
type clock struct{ *collector }

func (c clock) scan(s *scan) error {
	boot, bootErr := c.run.batch.BootID, error(nil)
	uptime, err := c.proc.Uptime()
	if err != nil {
		uptime = c.run.batch.Uptime // a capture has no /proc, and its readings are ordered by run and sequence
	}
	if s.every(heartbeatScans) || boot == uuid.Nil || uptime < c.run.batch.Uptime {
		// A failed read is no reboot, which would give every process a second identity.
		if boot, bootErr = c.proc.BootID(); bootErr != nil {
			boot = c.run.batch.BootID
		}
	}
	s.uptime, s.wall = uptime, time.Now()
	c.stamp(s, boot)
	return errors.Join(err, bootErr)
}
