package collector

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/gpuledger/gpuledger/internal/probewire"
	"github.com/gpuledger/gpuledger/schema"
)

// Totals and unfinished arrays of launches go out twice while a sender is young, and then at a period, all in scans.
// They are most of an ingester's work, which the period divides.
const (
	firstTotalsScans  = 10
	secondTotalsScans = 60
	totalsScans       = 300
)

// partsAtOnce bounds the memory that a round of totals takes.
const partsAtOnce = 8

func init() { extraSources["probe"] = newProbeSource }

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

	refusals   prometheus.Counter
	complaints rate.Sometimes
}

func newProbeSource(c *collector) source {
	p := &probeSource{collector: c, wakes: rate.NewLimiter(10, 20), senders: map[*sender]bool{}}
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
	emit(p.collector, schema.Facts, r.Kernels...)
	emit(p.collector, schema.Facts, r.Runtimes...)
	emit(p.collector, schema.Facts, r.Devices...)
	emit(p.collector, schema.Facts, r.Masks...)
	for _, launches := range r.Launches {
		emit(p.collector, schema.Detail, launches)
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
