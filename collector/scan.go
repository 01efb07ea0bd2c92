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
	number  int64 // counts from 0; slower work is scheduled by it
	uptime  time.Duration
	wall    time.Time
	fresh   bool          // a run begins: send the whole state, changed or not
	last    bool          // the collector stops: send what is held back
	timeout time.Duration // how long to wait at a gate

	isAskedFor bool // the run begins because the ledger has lost some of the last one
	isRedated  bool // the wall clock was set since the last scan, so the times that were sent are wrong
}

// every reports whether work with a period of n scans is due. All work is due on a run's first scan.
func (s *scan) every(n int64) bool { return s.fresh || s.number%n == 0 }

// scanUntil scans at every tick, and a last time when ctx ends.
func (c *collector) scanUntil(ctx context.Context, sources []*watched) {
	ticker := time.NewTicker(c.Interval)
	defer ticker.Stop()
	for number := int64(0); ; number++ {
		s := &scan{number: number, last: c.Once || ctx.Err() != nil, timeout: time.Second}
		if c.Once {
			s.timeout = 10 * time.Second // there is no later scan to pick up a slow read
		}
		c.scanAll(s, sources)
		if s.last {
			return
		}
		c.runTasks(ctx, ticker.C)
	}
}

// runTasks runs what other goroutines hand over, and returns when the next scan is due.
func (c *collector) runTasks(ctx context.Context, tick <-chan time.Time) {
	for {
		select {
		case task := <-c.tasks:
			if err := contain(func() error { task(); return nil }); err != nil {
				c.Logger.Error("a task failed", "error", err)
			}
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
		err := w.scanSafely(s)
		w.log.Note(err)
		failures = append(failures, w.failures.note(s, w.name, err)...)
		c.metrics.noteSource(w.name, err)
	}
	c.saveState(c.state(sources))
	emit(c, schema.Facts, failures...)
	c.sendHeartbeat(s)
	c.metrics.scans.Inc()
	c.metrics.scanned.Store(new(time.Now()))
}

// clock stamps a scan, and starts a run when one is due. It comes first.
type clock struct{ *collector }

func (c clock) scan(s *scan) error {
	uptime, err := c.proc.Uptime()
	if err != nil {
		uptime = c.run.batch.Uptime // a capture has no /proc, and its readings are ordered by run and sequence
	}

	boot := c.run.batch.BootID
	var bootErr error
	if s.every(heartbeatScans) || boot == uuid.Nil || uptime < c.run.batch.Uptime {
		boot, bootErr = c.proc.BootID()
		if bootErr != nil {
			boot = c.run.batch.BootID // taking this for a reboot would give every process a second identity
		}
	}

	s.uptime = uptime
	s.wall = time.Now()
	c.stamp(s, boot)
	return errors.Join(err, bootErr)
}
