// Package scheduler publishes a scheduler's own record of its jobs and nodes. The folders below read each kind.
package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/schema"
)

// A Source asks one scheduler. After an error nothing is known, and nothing is sent.
type Source interface {
	Poll(ctx context.Context) (Listing, error)
}

// A Rewinder is a Source that can tell again of the jobs that have ended since some time.
type Rewinder interface {
	Rewind(to time.Time) error
}

// A Listing is all that a scheduler lists at one moment. Its records are never changed afterwards.
type Listing struct {
	Jobs  []*schema.Accounting
	Nodes []*schema.Offer
	// Unread has the ids of jobs that are listed, but whose rows tell nothing. What was known of them stands.
	Unread map[string]bool
	// Past has jobs that are over and no longer listed. They come again until Kept is called.
	Past []*schema.Accounting
	Kept func() error
	// Problem says which part could not be read, while the rest was.
	Problem error
}

// Config is a watcher's settings.
type Config struct {
	Cluster    string
	Scheduler  string // one of bus.Schedulers
	SpoolDir   string
	SpoolBytes int64
	Interval   time.Duration
	Once       bool // poll once, and return when the broker has the records
	Version    string
	Logger     *slog.Logger
	Metrics    prometheus.Registerer
}

// Dir is the watcher's own folder in the spool.
func (c Config) Dir() string { return filepath.Join(c.SpoolDir, c.subject().Origin()) }

func (c Config) subject() schema.Subject {
	return schema.Subject{Lane: schema.Facts, Cluster: c.Cluster, Host: bus.WatcherHost(c.Scheduler)}
}

const (
	// The views stop believing a watcher after ten minutes without an answer. This leaves room for one that fails.
	longestPause = 4 * time.Minute
	// A scheduler that is slow to answer gets this many times as long to rest.
	restFactor = 4
)

type watcher struct {
	Config
	source  Source
	sender  *sender
	resends *bus.Resends
	changes *changes
	beat    schema.Poll
	metrics metrics
}

// Run watches until ctx ends. It needs neither a broker nor a scheduler to start.
func Run(ctx context.Context, conn *nats.Conn, config Config, source Source) error {
	if config.Interval <= 0 || config.Interval > longestPause {
		return fmt.Errorf("the time between polls must be above 0 and at most %s, not %s",
			longestPause, config.Interval)
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	spool, err := bus.OpenSpool(config.Dir(), config.SpoolBytes)
	if err != nil {
		return err
	}
	defer spool.Close()
	spool.Expose(config.Metrics)
	resends, err := bus.ListenForResends(conn, config.Cluster, config.subject().Host)
	if err != nil {
		return fmt.Errorf("listen to the ingesters: %w", err)
	}
	defer resends.Close()

	sending, stopSending := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	background.Go(func() { spool.Send(sending, conn, config.Logger) })
	defer background.Wait()
	defer stopSending()

	w := &watcher{
		Config:  config,
		source:  source,
		sender:  &sender{conn: conn, spool: spool, subject: config.subject()},
		resends: resends,
		metrics: newMetrics(config.Metrics, spool),
	}
	if config.Once {
		return errors.Join(w.poll(ctx), spool.Drain(ctx, 30*time.Second))
	}

	w.pollUntil(ctx)
	if err := spool.Drain(sending, 2*time.Second); err != nil {
		w.Logger.Warn("stopping", "error", err)
	}
	return nil
}

func (w *watcher) pollUntil(ctx context.Context) {
	log := outage.Log{Logger: w.Logger, Activity: "watch " + w.Scheduler}
	for {
		began := time.Now()
		err := w.poll(ctx)
		if ctx.Err() != nil {
			return
		}
		log.Note(err)
		w.metrics.notePoll(err)

		rest := min(restFactor*time.Since(began), longestPause)
		if !outage.Sleep(ctx, max(w.Interval, rest)) {
			return
		}
	}
}

// poll asks the scheduler once, and spools what has changed and a heartbeat.
func (w *watcher) poll(ctx context.Context) error {
	if !w.sender.spool.HasRoomForFacts() {
		return errors.New("the spool is half full, so the scheduler is not asked until the broker has taken some of it")
	}
	request, isAskedFor := w.resends.Due(w.sender.run)
	if w.changes == nil || w.sender.hasLostMessages() || isAskedFor {
		w.startRun()
	}
	if source, canRewind := w.source.(Rewinder); canRewind && isAskedFor && request.Since != nil {
		if err := source.Rewind(*request.Since); err != nil {
			w.Logger.Warn("jobs that ended while facts were lost are not sent again", "error", err)
		}
	}

	began := time.Now()
	listing, err := w.source.Poll(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err == nil {
		err = w.publish(listing, began)
	}

	w.beat.Error = nil
	if err != nil {
		w.beat.Error = new(fmt.Sprintf("%.500s", err.Error()))
	}
	return errors.Join(err, send(w.sender, []*schema.Poll{&w.beat}))
}

// startRun has the next poll send all that the scheduler lists.
func (w *watcher) startRun() {
	w.sender.startRun()
	w.changes = newChanges()
	w.beat = schema.Poll{Version: w.Version}
	_ = send(w.sender, []*schema.Poll{&w.beat}) // the spool counts a loss, which starts another run
}

func (w *watcher) publish(listing Listing, polledAt time.Time) error {
	jobs, nodes := w.changes.in(listing, polledAt)
	if err := errors.Join(send(w.sender, nodes), send(w.sender, jobs)); err != nil {
		return err
	}

	w.beat.PolledAt = &polledAt
	if listing.Kept == nil {
		return listing.Problem
	}
	return errors.Join(listing.Problem, listing.Kept())
}
