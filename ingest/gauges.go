package ingest

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/migrations"
)

// fleetGauges asks Postgres and the broker at each scrape, so that one
// ingester can be watched in place of a thousand collectors.
type fleetGauges struct {
	in     *ingester
	conn   *nats.Conn
	health *health
}

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("gpuledger_"+name, help, labels, nil)
}

var gauges = map[string]*prometheus.Desc{
	"postgres_up": gauge("postgres_up",
		"1 while Postgres can be reached and has this release's schema."),
	"streams_up": gauge("streams_up",
		"1 while the broker's streams have a leader and a quorum, and take messages."),
	"hosts": gauge("hosts",
		"Hosts that are reporting, silent for up to a week, unknown, or failing to read a source.", "state"),
	"open_findings": gauge("open_findings",
		"Errors and warnings on a host, or on the jobs that run there.",
		"cluster", "host", "code", "severity", "subject"),
	"gpus": gauge("gpus",
		"The fleet's GPUs and partitions, by their state in gpu_occupancy.", "cluster", "model", "state"),
	"dropped_messages": gauge("dropped_messages",
		"Messages that any collector ever lost to a full or damaged spool.", "lane"),
	"quarantined_messages": gauge("quarantined_messages",
		"Messages that wait to be replayed or discarded."),
	"refresh_lag_seconds": gauge("refresh_lag_seconds",
		"How far the views are behind what has landed."),
	"stream_fill_ratio": gauge("stream_fill_ratio",
		"The part of a stream's size that is in use.", "lane"),
	"stream_lag_seconds": gauge("stream_lag_seconds",
		"How long a stream's oldest message has waited.", "lane"),
}

func (fleetGauges) Describe(out chan<- *prometheus.Desc) {
	for _, description := range gauges {
		out <- description
	}
}

// Collect leaves out what it cannot learn in time.
func (f fleetGauges) Collect(out chan<- prometheus.Metric) {
	set := func(name string, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(gauges[name], prometheus.GaugeValue, value, labels...)
	}
	f.askPostgres(set)
	f.askBroker(set)
}

type setGauge func(name string, value float64, labels ...string)

func (f fleetGauges) askBroker(set setGauge) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()

	if !f.health.brokerWorks.Load() {
		set("streams_up", 0)
		return
	}
	set("streams_up", 1)

	for _, lane := range bus.Lanes {
		state, err := bus.Backlog(ctx, f.conn, lane)
		if err != nil {
			continue
		}
		lag := 0.0
		if state.Msgs > 0 {
			lag = time.Since(state.FirstTime).Seconds()
		}
		set("stream_lag_seconds", lag, string(lane))
		set("stream_fill_ratio", float64(state.Bytes)/float64(state.MaxBytes), string(lane))
	}
}

func (f fleetGauges) askPostgres(set setGauge) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()

	db, err := f.in.pool.Acquire(ctx)
	if err == nil {
		defer db.Release()
		err = migrations.Check(ctx, db.Conn())
	}
	if err != nil {
		set("postgres_up", 0)
		return
	}
	set("postgres_up", 1)

	var name string
	var labels []string
	var value float64
	for _, file := range []string{"gauges", "finding_gauges", "gpu_gauges"} { // the slowest last
		rows, _ := db.Query(ctx, sql(file)) // ForEachRow has the error
		_, err = pgx.ForEachRow(rows, []any{&name, &labels, &value}, func() error {
			set(name, value, labels...)
			return nil
		})
		_ = f.in.metrics.count("metrics", err)
	}
}
