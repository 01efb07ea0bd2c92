package ingest

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	messages, failures, refresh *prometheus.CounterVec
	lag                         prometheus.Histogram
	resends                     prometheus.Counter
}

func newMetrics(registry prometheus.Registerer) metrics {
	factory := promauto.With(registry)
	counter := func(name, help, label string, values ...string) *prometheus.CounterVec {
		options := prometheus.CounterOpts{Name: "gpuledger_ingest_" + name, Help: help}
		vector := factory.NewCounterVec(options, []string{label})
		for _, value := range values {
			vector.WithLabelValues(value) // an alert sees the first rise only if the series starts at 0
		}
		return vector
	}
	return metrics{
		messages: counter("messages_total", "Messages taken from the broker.",
			"outcome", "stored", "duplicate", "quarantined"),
		failures: counter("failures_total", "Failed tries, and data that a rule failed on.",
			"step", "store", "refresh", "housekeeping", "rule", "demangle"),
		refresh: counter("refresh_seconds_total", "Time spent deriving the caches.", "script"),
		resends: factory.NewCounter(prometheus.CounterOpts{
			Name: "gpuledger_ingest_resends_total",
			Help: "Requests for the whole state of a sender whose facts were lost.",
		}),
		lag: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "gpuledger_ingest_lag_seconds",
			Help:    "From the broker to the commit, for the oldest message of each transaction.",
			Buckets: prometheus.ExponentialBuckets(0.05, 4, 8),
		}),
	}
}

// count notes a step's failure, if it is one, and hands it on.
func (m metrics) count(step string, err error) error {
	if err != nil {
		m.failures.WithLabelValues(step).Inc()
	}
	return err
}
