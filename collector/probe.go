package collector

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/gpuledger/gpuledger/internal/bus/probewire"
	"github.com/gpuledger/gpuledger/schema"
)

// A sender's totals and unfinished arrays of launches go out at these two ages, and then at a period, all in scans.
// They are most of an ingester's work, so a longer period means less of it.
const (
	firstTotalsScans  = 10
	secondTotalsScans = 60
	totalsScans       = 300
)

// Which kernels' names have gone out is forgotten at this period, and when there are more than this many.
const (
	namesScans = 3600
	maxNames   = 1 << 15
)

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
	named   map[naming]bool // the kernels and graphs that have gone out: a job's ranks all have the same

	refusals   prometheus.Counter
	refusalLog rate.Sometimes
}

func newProbeSource(c *collector) source {
	p := &probeSource{
		collector:  c,
		wakes:      rate.NewLimiter(10, 20),
		senders:    map[*sender]bool{},
		named:      map[naming]bool{},
		refusalLog: rate.Sometimes{Interval: time.Minute},
	}
	p.refusals = promauto.With(c.Metrics).NewCounter(prometheus.CounterOpts{
		Name: "gpuledger_collector_refused_probes_total",
		Help: "Connections closed for bad input or for passing a limit.",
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
	if s.fresh || s.every(namesScans) || len(p.named) > maxNames {
		clear(p.named)
	}

	var records probewire.Records
	for sender := range p.senders {
		sender.age++
		p.identify(sender)
		isEarlyRound := sender.age == firstTotalsScans || sender.age == secondTotalsScans
		totalsAreDue := s.last || s.every(totalsScans) || isEarlyRound
		records.Add(sender.take(totalsAreDue))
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
		s.session.Process = s.process.ProcessID
		s.session.Allow = p.AllowEnv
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

	emit(p.collector, schema.Facts, unsent(p.named, r.Kernels)...)
	emit(p.collector, schema.Facts, unsent(p.named, r.Graphs)...)
	emit(p.collector, schema.Facts, r.Runtimes...)
	emit(p.collector, schema.Facts, r.Devices...)
	emit(p.collector, schema.Facts, r.Masks...)
	p.publishLaunches(r.Launches)
	emit(p.collector, totals, r.Totals...)
	emit(p.collector, totals, r.Engines...)
	emit(p.collector, schema.Facts, r.Sessions...)
}

type naming struct {
	kind string
	key  int64
}

type keyedRecord interface {
	schema.Record
	Key() int64
}

// unsent returns the records that have not gone out yet, and notes that they now do.
func unsent[T keyedRecord](named map[naming]bool, records []T) (fresh []T) {
	for _, record := range records {
		key := naming{record.Kind(), record.Key()}
		if !named[key] {
			named[key] = true
			fresh = append(fresh, record)
		}
	}
	return fresh
}

// publishLaunches lets short arrays share a message.
func (p *probeSource) publishLaunches(arrays []schema.Launches) {
	for len(arrays) > 0 {
		count := 1
		launches := len(arrays[0].Shape)
		for count < len(arrays) && launches+len(arrays[count].Shape) <= schema.MaxLaunches/2 {
			launches += len(arrays[count].Shape)
			count++
		}
		emit(p.collector, schema.Detail, arrays[:count]...)
		arrays = arrays[count:]
	}
}

// betweenScans runs work on the scanning goroutine. It returns false if the collector stops first.
func (p *probeSource) betweenScans(work func()) bool {
	done := make(chan struct{})
	task := func() {
		defer close(done)
		work()
	}

	select {
	case p.tasks <- task:
		<-done
		return true
	case <-p.ctx.Done():
		return false
	}
}
