// Package refresh keeps the derived tables up to date, by running the stages that package queries declares.
// Any number of ingesters may do so in one database, each with several workers.
package refresh

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/queries"
)

// Config holds a refresher's settings.
type Config struct {
	Database *pgxpool.Config // each stage opens connections of its own
	Workers  int             // the most turns of a shared stage that run at once
	Logger   *slog.Logger
	Seconds  *prometheus.CounterVec // spent in each script
	Failures prometheus.Counter     // rounds that failed
	Skipped  prometheus.Counter     // items that a rule failed on
}

// A Refresher goes round the stages.
type Refresher struct {
	config  Config
	stages  []*stage // the most urgent first
	facts   *stage
	hosts   *stage
	wake    chan struct{}
	backlog backlog
	skipLog rate.Sometimes // refresh_failures tells of each item, so the log does only now and then

	// After a backlog the hosts go first, since their hours would have their jobs judged again.
	awaitsHosts bool
}

// Open returns a refresher, which connects when it first runs.
func Open(ctx context.Context, config Config) (*Refresher, error) {
	r := &Refresher{config: config, wake: make(chan struct{}, 1), skipLog: rate.Sometimes{Interval: time.Minute}}
	for _, declared := range queries.Stages() {
		s, err := openStage(ctx, declared, config)
		if err != nil {
			r.Close()
			return nil, err
		}
		r.stages = append(r.stages, s)
		switch s.Name {
		case "facts":
			r.facts = s
		case "hosts":
			r.hosts = s
		}
	}
	return r, nil
}

// Close ends the refresher's connections.
func (r *Refresher) Close() {
	for _, s := range r.stages {
		s.pool.Close()
	}
}

// Landed tells the refresher that there is new work, and whether most of its messages were late.
func (r *Refresher) Landed(isLate bool) {
	if isLate {
		r.backlog.note(time.Now())
	}

	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Run works until ctx ends. It waits out any outage of Postgres.
func (r *Refresher) Run(ctx context.Context) {
	log := outage.Log{Logger: r.config.Logger, Activity: "refresh the caches"}

	for {
		began := time.Now()
		result, err := r.round(ctx)
		if ctx.Err() != nil {
			return
		}

		log.Note(err)
		if err != nil {
			r.config.Failures.Inc()
		}
		r.pause(ctx, result, time.Since(began))
	}
}

// pause leaves the database to the ingest, and lets the next batches fill. Planning a turn costs the same at any size.
func (r *Refresher) pause(ctx context.Context, result outcome, worked time.Duration) {
	switch {
	case result == leftSome:
	case r.backlog.isOn(time.Now()):
		outage.Sleep(ctx, turnTime-worked)
	case result == didAll:
		outage.Sleep(ctx, min(worked, turnTime)/2)
	default:
		select {
		case <-r.wake:
		case <-time.After(time.Second): // another ingester may have landed something
		case <-ctx.Done():
		}
	}
}

// round advances each stage. It returns the outcome of the busiest, and the first error.
func (r *Refresher) round(ctx context.Context) (busiest outcome, firstErr error) {
	advance := func(s *stage, after time.Duration) outcome {
		result, err := r.advance(ctx, s, after)
		busiest = max(busiest, result)
		firstErr = cmp.Or(firstErr, err)
		return result
	}

	isBehind := advance(r.facts, 0) == leftSome

	for _, later := range r.stages {
		if later == r.facts {
			continue
		}
		began := time.Now()
		isBacklog := isBehind || r.backlog.isOn(began)
		var after time.Duration
		if isBacklog || r.awaitsHosts && later != r.hosts {
			after = patience
		}

		result := advance(later, after)
		if later == r.hosts {
			r.awaitsHosts = isBacklog || r.awaitsHosts && result == leftSome
		}

		// New jobs wait for no more than one long turn of a later stage.
		if result != didNothing && time.Since(began) > turnTime/2 {
			isBehind = advance(r.facts, 0) == leftSome
		}
	}
	return busiest, firstErr
}
