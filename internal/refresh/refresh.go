// Package refresh keeps the derived tables up to date, by running the stages that package queries declares.
// Any number of workers may run against one database. One at a time has the turn.
package refresh

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/queries"
)

// Config holds a worker's settings.
type Config struct {
	Database *pgxpool.Config // the worker opens a connection for each stage
	Logger   *slog.Logger
	Seconds  *prometheus.CounterVec // spent in each script
	Failures prometheus.Counter     // rounds that failed
	Skipped  prometheus.Counter     // items that a rule failed on
}

// A Worker takes turns at each stage.
type Worker struct {
	config  Config
	stages  []*stage
	wake    chan struct{}
	lateAt  atomic.Int64   // when a message last landed late, in Unix nanoseconds
	skipLog rate.Sometimes // refresh_failures tells of each item, so the log does only now and then
}

// Open returns a worker, which connects when it first runs.
func Open(ctx context.Context, config Config) (*Worker, error) {
	w := &Worker{config: config, wake: make(chan struct{}, 1), skipLog: rate.Sometimes{Interval: time.Minute}}
	for _, declared := range queries.Stages() {
		s, err := openStage(ctx, declared, config.Database)
		if err != nil {
			w.Close()
			return nil, err
		}
		w.stages = append(w.stages, s)
	}
	return w, nil
}

// Close ends the worker's connections.
func (w *Worker) Close() {
	for _, s := range w.stages {
		s.pool.Close()
	}
}

// Landed tells the worker that there is new work, and whether its messages had to queue.
func (w *Worker) Landed(isLate bool) {
	if isLate {
		w.lateAt.Store(time.Now().UnixNano())
	}

	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Run works until ctx ends. It waits out any outage of Postgres.
func (w *Worker) Run(ctx context.Context) {
	log := outage.Log{Logger: w.config.Logger, Activity: "refresh the caches"}

	for number := 0; ; number++ {
		began := time.Now()
		worked, err := w.round(ctx, number)
		if ctx.Err() != nil {
			return
		}

		log.Note(err)
		if err != nil {
			w.config.Failures.Inc()
		}

		if worked {
			// Pausing half as long as it worked leaves the database to the ingest, and lets marks of one job merge.
			outage.Sleep(ctx, min(time.Since(began), turnTime)/2)
			continue
		}
		select {
		case <-w.wake:
		case <-time.After(time.Second): // another ingester may have landed something
		case <-ctx.Done():
		}
	}
}

// round gives each stage a turn. It reports whether any had work, and the first error.
func (w *Worker) round(ctx context.Context, number int) (anyWorked bool, firstErr error) {
	advance := func(s *stage) bool {
		worked, err := w.advance(ctx, s)
		anyWorked = anyWorked || worked
		firstErr = cmp.Or(firstErr, err)
		return worked
	}

	urgent := w.stages[0]
	advance(urgent)

	for _, later := range w.stages[1:] {
		// While messages queue, findings and rollups would soon be stale again, so they get every fourth round.
		messagesQueue := time.Since(time.Unix(0, w.lateAt.Load())) < time.Second
		if messagesQueue && number%4 != 0 {
			break
		}

		// New jobs wait for no more than one long turn of a later stage.
		began := time.Now()
		worked := advance(later)
		if worked && time.Since(began) > turnTime/2 {
			advance(urgent)
		}
	}
	return anyWorked, firstErr
}
