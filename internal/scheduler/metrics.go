package scheduler

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/gpuledger/gpuledger/internal/bus"
)

type metrics struct {
	up    prometheus.Gauge
	polls prometheus.Counter
}

func newMetrics(registry prometheus.Registerer, spool *bus.Spool) metrics {
	factory := promauto.With(registry)
	options := func(name, help string) prometheus.GaugeOpts {
		return prometheus.GaugeOpts{Name: "gpuledger_watcher_" + name, Help: help}
	}

	factory.NewGaugeFunc(options("spool_bytes", "What waits on disk for the broker."), func() float64 {
		bytes, _ := spool.State()
		return float64(bytes)
	})
	return metrics{
		up:    factory.NewGauge(options("up", "1 while the scheduler's last answer could be read whole.")),
		polls: factory.NewCounter(prometheus.CounterOpts(options("polls_total", "Polls made."))),
	}
}

func (m metrics) notePoll(err error) {
	m.polls.Inc()
	if err == nil {
		m.up.Set(1)
	} else {
		m.up.Set(0)
	}
}
