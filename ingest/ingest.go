// Package ingest moves messages from NATS into Postgres, each exactly once, and
// keeps the derived tables up to date. Any number of ingesters may run together.
package ingest

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/gpuledger/gpuledger/ingest/internal/demangler"
	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/refresh"
)

// Config holds an ingester's settings. A zero value takes its default.
type Config struct {
	DatabaseURL    string
	Replicas       int           // of each stream; 1
	StreamBytes    int64         // the most that each stream holds; 4 GiB
	RedeliverAfter time.Duration // how long a dead ingester keeps its messages from the others; 30 s
	LaunchDays     int           // how long single launches are kept; 7
	SampleDays     int           // how long samples are kept; 30
	Logger         *slog.Logger
	Metrics        prometheus.Registerer // nil for none
	ReaderTimeout  time.Duration         // how long a reader may keep a transaction; 2 h. Negative is no limit
	FoldDays       int                   // how long each process's kernel totals are kept whole; 0 is for good
	ProcessDays    int                   // how long an ended job's processes are kept; 0 is for good
	RefreshWorkers int                   // how many batches of jobs and hosts are derived at once; 2
}

// maxRefreshWorkers is far past the number that adds any speed.
const maxRefreshWorkers = 64

// Defaults returns c with every zero value replaced.
func (c Config) Defaults() Config {
	c.Replicas = cmp.Or(c.Replicas, 1)
	c.StreamBytes = cmp.Or(c.StreamBytes, 4<<30)
	c.RedeliverAfter = cmp.Or(c.RedeliverAfter, 30*time.Second)
	c.LaunchDays = cmp.Or(c.LaunchDays, 7)
	c.SampleDays = cmp.Or(c.SampleDays, 30)
	c.ReaderTimeout = cmp.Or(c.ReaderTimeout, 2*time.Hour)
	c.RefreshWorkers = cmp.Or(c.RefreshWorkers, 2)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

type ingester struct {
	Config
	pool       *pgxpool.Pool
	statements map[string]*statement // by table
	refresh    *refresh.Refresher
	metrics    metrics
	demangler  demangler.Demangler
	gaps       gaps
	suspects   sync.Mutex    // held while one is landed
	workLimit  time.Duration // tests shorten it

	// Views and metrics tell of each case, so the log does only now and then.
	quarantineLog, resendLog, demangleLog rate.Sometimes
}

// Run ingests until ctx ends. Once started, it waits out any outage of NATS or Postgres.
func Run(ctx context.Context, conn *nats.Conn, config Config) error {
	in, err := open(ctx, config)
	if err != nil {
		return err
	}
	defer in.close()
	return in.run(ctx, conn)
}

func (in *ingester) run(ctx context.Context, conn *nats.Conn) (err error) {
	if err := in.keepDays(ctx); err != nil {
		return fmt.Errorf("start the ingester: make today's partitions: %w", err)
	}
	health := &health{in: in, conn: conn, id: uuid.New()}
	if err := health.announce(ctx); err != nil {
		return fmt.Errorf("start the ingester: %w", err)
	}
	if in.Metrics != nil {
		in.Metrics.MustRegister(fleetGauges{in, conn, health})
	}

	in.refresh, err = refresh.Open(ctx, refresh.Config{
		Database: in.pool.Config(),
		Workers:  in.RefreshWorkers,
		Logger:   in.Logger,
		Seconds:  in.metrics.refresh,
		Failures: in.metrics.failures.WithLabelValues("refresh"),
		Skipped:  in.metrics.failures.WithLabelValues("rule"),
	})
	if err != nil {
		return fmt.Errorf("start the ingester's refresh: %w", err)
	}
	defer in.refresh.Close()

	var parts sync.WaitGroup
	for _, lane := range bus.Lanes {
		parts.Go(func() { in.consume(ctx, conn, lane) })
	}
	parts.Go(func() { in.refresh.Run(ctx) })
	parts.Go(func() { in.keepHouse(ctx) })
	parts.Go(func() { health.keepReporting(ctx) })
	parts.Go(func() {
		in.repeat(ctx, "ask for lost facts", gapsEvery, func(ctx context.Context) error { return in.heal(ctx, conn) })
	})
	parts.Wait()
	return nil
}

func (in *ingester) close() {
	in.demangler.Close()
	in.pool.Close()
}

func open(ctx context.Context, config Config) (*ingester, error) {
	if config.LaunchDays < 0 || config.SampleDays < 0 {
		return nil, fmt.Errorf("retention must be at least one day, not %d", min(config.LaunchDays, config.SampleDays))
	}
	if config.FoldDays < 0 {
		return nil, fmt.Errorf("--fold-days is %d: give a number of days, or 0 to fold nothing", config.FoldDays)
	}
	if config.ProcessDays < 0 {
		return nil, fmt.Errorf("--process-days is %d: give a number of days, or 0 to drop nothing", config.ProcessDays)
	}
	if config.RefreshWorkers < 0 || config.RefreshWorkers > maxRefreshWorkers {
		return nil, fmt.Errorf("--refresh-workers is %d: give 1 to %d", config.RefreshWorkers, maxRefreshWorkers)
	}

	in := &ingester{Config: config.Defaults(), metrics: newMetrics(config.Metrics), workLimit: workLimit}
	in.resendLog.Interval = time.Minute
	in.demangleLog.Interval = time.Minute
	in.quarantineLog.Interval = time.Minute
	var err error
	in.pool, err = openPool(ctx, config.DatabaseURL)
	if err != nil {
		return nil, err
	}

	in.statements, err = loadStatements(ctx, in.pool)
	if err != nil {
		in.pool.Close()
		return nil, fmt.Errorf("start the ingester: %w", explainPooler(err))
	}
	return in, nil
}
