package collector

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/internal/outage"
	"github.com/gpuledger/gpuledger/schema"
)

// A watched source has its failures recorded.
type watched struct {
	name string
	source
	failure *schema.Failure
	log     outage.Log
}

func (c *collector) sources() []*watched {
	c.topology = &topologySource{collector: c}
	c.processes = &processSource{collector: c, byPID: map[int32]*tracked{}}
	c.processes.slurm, c.processes.kube = &slurmSource{collector: c}, &kubeSource{collector: c}
	sources := []*watched{
		{name: "clock", source: clock{c}},
		{name: "topology", source: c.topology},
		{name: "slurm", source: c.processes.slurm},
		{name: "kubernetes", source: c.processes.kube},
		{name: "processes", source: c.processes},
	}
	for _, name := range slices.Sorted(maps.Keys(extraSources)) {
		sources = append(sources, &watched{name: name, source: extraSources[name](c)})
	}
	for _, s := range sources {
		s.log = outage.Log{Logger: c.Logger.With("host", c.Host), Activity: "read " + s.name}
	}
	return sources
}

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
		if w.note(s, err) {
			failures = append(failures, *w.failure)
		}
		c.metrics.noteSource(w.name, err)
	}
	emit(c, schema.Facts, failures...)
	c.beat(s)
	c.metrics.scans.Inc()
	c.metrics.scanned.Store(new(time.Now()))
}

// note tracks a stretch of failure, and reports whether its record must be sent.
func (w *watched) note(s *scan, err error) bool {
	failing := w.failure != nil && !w.failure.Over
	switch {
	case err != nil && (!failing || s.fresh):
		w.failure = &schema.Failure{Source: w.name, SinceNS: int64(s.uptime), Error: err.Error()}
		return true
	case err == nil && failing:
		w.failure.Over = true
		return !s.fresh // a new run knows nothing of the old one's failures
	}
	return false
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
