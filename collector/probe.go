package collector

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/gpuledger/gpuledger/internal/bus/probewire"
	"github.com/gpuledger/gpuledger/schema"
)

// Totals and unfinished arrays of launches go out twice while a sender is young, and then at a period, all in scans.
// They are most of an ingester's work, which the period divides.
const (
	firstTotalsScans  = 10
	secondTotalsScans = 60
	totalsScans       = 300
)

// For how long, and for how many kernels, it is remembered that a name has gone out.
const namesScans, mostNames = 3600, 1 << 15

// partsAtOnce bounds the memory that a round of totals takes.
const partsAtOnce = 8

// probeSource publishes what probes send. Each connection is read on a goroutine
// of its own, which leaves all else to the scanning goroutine.
type probeSource struct {
	*collector
	ctx     context.Context
	stop    context.CancelFunc
	readers sync.WaitGroup
	quotas  quotas
	wakes   *rate.Limiter // users must not be able to set the pace of scans
	senders map[*sender]bool
	named   map[int64]bool // the kernels whose names have gone out: a job's ranks all have the same

	refusals   prometheus.Counter
	complaints rate.Sometimes
}

func newProbeSource(c *collector) source {
	p := &probeSource{collector: c, wakes: rate.NewLimiter(10, 20), senders: map[*sender]bool{}, named: map[int64]bool{}}
	p.complaints.Interval = time.Minute
	p.refusals = promauto.With(c.Metrics).NewCounter(prometheus.CounterOpts{
		Name: "gpuledger_collector_refused_probes_total", Help: "Connections closed for bad input or for passing a limit.",
	})
	p.ctx, p.stop = context.WithCancel(context.Background())
	if c.Probes != nil {
		p.readers.Go(p.accept)
	}
	return p
}

func (p *probeSource) scan(s *scan) error {
	if s.last {
		p.stop()
		if p.Probes != nil {
			_ = p.Probes.Close()
		}
		p.readers.Wait()
	}
	if s.fresh || s.every(namesScans) || len(p.named) > mostNames {
		clear(p.named)
	}
	var records probewire.Records
	for sender := range p.senders {
		sender.age++
		p.identify(sender)
		records.Add(sender.take(s.last || s.every(totalsScans) || sender.age == firstTotalsScans || sender.age == secondTotalsScans))
		if len(records.Totals) >= partsAtOnce {
			p.publish(records, s.last)
			records = probewire.Records{}
		}
	}
	p.publish(records, s.last)
	for sender := range p.senders {
		// A probe sends its whole state again when it reconnects.
		if s.fresh && sender.age > 1 {
			sender.hangUp()
		}
		if s.last {
			sender.close()
		}
	}
	p.quotas.forgetIdle()
	return nil
}

// identify lets a sender's reader go on once a scan has read its process.
func (p *probeSource) identify(s *sender) {
	select {
	case <-s.identified:
		return
	default:
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.process == nil || s.process.EndedNS != nil:
		s.hangUp()
	case s.process.Command != nil:
		s.session.Process, s.session.Allow = s.process.ProcessID, p.AllowEnv
		if topology := p.topology.current; topology != nil {
			s.session.Agents = topology.Agents
		}
		close(s.identified)
	}
}

// publish spools records. Totals are detail while later ones can still replace them.
func (p *probeSource) publish(r probewire.Records, final bool) {
	totals := schema.Detail
	if final {
		totals = schema.Facts
	}
	emit(p.collector, schema.Facts, slices.DeleteFunc(r.Kernels, func(kernel schema.Kernel) (wasSent bool) {
		key := kernel.Key()
		wasSent, p.named[key] = p.named[key], true
		return wasSent
	})...)
	emit(p.collector, schema.Facts, r.Runtimes...)
	emit(p.collector, schema.Facts, r.Devices...)
	emit(p.collector, schema.Facts, r.Masks...)
	for rest := r.Launches; len(rest) > 0; { // short arrays share a message
		n, launches := 1, len(rest[0].Shape)
		for ; n < len(rest) && launches+len(rest[n].Shape) <= schema.MaxLaunches/2; n++ {
			launches += len(rest[n].Shape)
		}
		emit(p.collector, schema.Detail, rest[:n]...)
		rest = rest[n:]
	}
	emit(p.collector, totals, r.Totals...)
	emit(p.collector, totals, r.Engines...)
	emit(p.collector, schema.Facts, r.Sessions...)
}

// between runs work on the scanning goroutine, between two scans. It returns false if the collector stops first.
func (p *probeSource) between(work func()) bool {
	done := make(chan struct{})
	select {
	case p.chores <- func() { work(); close(done) }:
		<-done
		return true
	case <-p.ctx.Done():
		return false
	}
}
