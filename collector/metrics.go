package collector

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/schema"
)

type metrics struct {
	scans   prometheus.Counter
	scanned *atomic.Pointer[time.Time] // when the last scan ended
	failing *prometheus.GaugeVec
}

func newMetrics(registry prometheus.Registerer, spool *bus.Spool, interval time.Duration) metrics {
	spool.Expose(registry)
	factory := promauto.With(registry)
	options := func(name, help string) prometheus.GaugeOpts {
		return prometheus.GaugeOpts{Name: "gpuledger_collector_" + name, Help: help}
	}

	factory.NewGaugeFunc(options("spool_bytes", "What waits on disk for the broker."), func() float64 {
		bytes, _ := spool.State()
		return float64(bytes)
	})
	for _, lane := range []schema.Lane{schema.Facts, schema.Detail} {
		drops := options("dropped_messages_total", "Messages lost to a full or damaged spool.")
		drops.ConstLabels = prometheus.Labels{"lane": string(lane)}
		factory.NewCounterFunc(prometheus.CounterOpts(drops), func() float64 {
			_, dropped := spool.State()
			if lane == schema.Facts {
				return float64(dropped.Facts)
			}
			return float64(dropped.Detail)
		})
	}

	scanned := new(atomic.Pointer[time.Time])
	factory.NewGaugeFunc(options("up", "1 while scans end on time."), func() float64 {
		if last := scanned.Load(); last != nil && time.Since(*last) < max(longestPause, 2*interval) {
			return 1
		}
		return 0
	})

	failing := options("source_failing", "1 while a source cannot be read.")
	return metrics{
		scans:   factory.NewCounter(prometheus.CounterOpts(options("scans_total", "Scans made."))),
		scanned: scanned,
		failing: factory.NewGaugeVec(failing, []string{"source"}),
	}
}

func (m metrics) noteSource(name string, err error) {
	failing := 0.0
	if err != nil {
		failing = 1
	}
	m.failing.WithLabelValues(name).Set(failing)
}
