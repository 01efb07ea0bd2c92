package ingest

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/schema"
)

const (
	gapsEvery = time.Second
	// After a restore every host has a gap. At this pace, 10,000 are asked within four minutes.
	resendsPerSecond = 50
)

// A senderRun is one run of a collector or a watcher.
type senderRun struct {
	cluster, host string
	id            uuid.UUID
}

// gaps holds the runs in which a fact has overtaken another, each with the number of such a fact.
// Most are harmless, since several ingesters store in any order.
type gaps struct {
	mu   sync.Mutex
	runs map[senderRun]int64
}

func (g *gaps) note(m *message) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.runs == nil {
		g.runs = map[senderRun]int64{}
	}
	run := senderRun{m.from.Cluster, m.from.Host, m.batch.RunID}
	g.runs[run] = max(g.runs[run], m.batch.Seq)
}

func (g *gaps) list() map[senderRun]int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return maps.Clone(g.runs)
}

// forget keeps a run that has sent more since, whose gap may be another.
func (g *gaps) forget(run senderRun, seq int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.runs[run] == seq {
		delete(g.runs, run)
	}
}

// heal asks the sender of each run that has lost facts for its whole state.
//
// A sender publishes a fact only when the broker has the one before. So once all that the broker held is stored,
// a fact that is still missing will never come. That wait also keeps the answers from piling up in the stream.
func (in *ingester) heal(ctx context.Context, conn *nats.Conn) error {
	pace := rate.NewLimiter(resendsPerSecond, resendsPerSecond)
	looked := 0
	for run, seq := range in.gaps.list() {
		if looked%(10*resendsPerSecond) == 0 {
			if err := bus.AwaitStored(ctx, conn, schema.Facts, gapsEvery/4); err != nil {
				return err
			}
		}
		looked++

		request := bus.Resend{RunID: run.id}
		err := in.pool.QueryRow(ctx, sql("confirm_gap"), key(run.cluster, run.host), run.id, seq).Scan(&request.Since)
		if err == nil {
			err = in.ask(ctx, conn, pace, run, request)
		}
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		in.gaps.forget(run, seq)
	}
	return nil
}

func (in *ingester) ask(ctx context.Context, conn *nats.Conn, pace *rate.Limiter, run senderRun, r bus.Resend) error {
	if err := pace.Wait(ctx); err != nil {
		return err
	}
	in.metrics.resends.Inc()
	in.resendLog.Do(func() {
		in.Logger.Warn("facts were lost, so their senders are asked for their whole state; see the view collector_runs",
			"cluster", run.cluster, "host", run.host)
	})
	return r.Ask(conn, run.cluster, run.host)
}
