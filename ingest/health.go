package ingest

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/schema"
)

const (
	reportEvery = 2 * time.Second
	// Any collector would have sent a heartbeat in this time.
	quietLimit = schema.HeartbeatEvery + 10*time.Second
)

// health tells Postgres that this ingester is at work, and whether the broker is. Without that, the views could
// not tell hosts that have gone silent from a pipeline that has gone deaf.
type health struct {
	in          *ingester
	conn        *nats.Conn
	id          uuid.UUID
	brokerWorks atomic.Bool
}

// announce says only that the ingester has started.
func (h *health) announce(ctx context.Context) error {
	_, err := h.in.pool.Exec(ctx, sql("report"), h.id, nil, nil, nil)
	return err
}

// keepReporting reports until ctx ends, and then says that the ingester has stopped.
func (h *health) keepReporting(ctx context.Context) {
	starting, cancel := context.WithTimeout(ctx, reportEvery)
	defer cancel()
	_ = bus.AwaitStreams(starting, h.conn) // the report has the error
	_ = h.report(ctx)                      // and so has the next one
	h.in.repeat(ctx, "report the ingester's health", reportEvery, h.report)

	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = h.in.pool.Exec(leaving, "DELETE FROM ledger.ingester WHERE ingester_id = $1", h.id) // or it grows stale
}

func (h *health) report(ctx context.Context) error {
	lag, brokerErr := h.checkBroker(ctx)
	h.brokerWorks.Store(brokerErr == nil)

	var problem *string
	if brokerErr != nil {
		problem = new(schema.Text(brokerErr.Error()))
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout/10)
	defer cancel()
	_, err := h.in.pool.Exec(ctx, sql("report"), h.id, brokerErr == nil, problem, lag)
	return err
}

// checkBroker returns how long the oldest fact has waited in the broker, if that works.
func (h *health) checkBroker(ctx context.Context) (lag *time.Duration, _ error) {
	if !h.conn.IsConnected() {
		return nil, bus.ErrUnreachable
	}

	var facts bus.Waiting
	var lanes errgroup.Group
	for _, lane := range bus.Lanes {
		lanes.Go(func() error {
			state, err := bus.CheckQuorum(ctx, h.conn, lane, time.Now().Add(-bus.QuorumWait))
			if lane == schema.Facts {
				facts = state
			}
			return err
		})
	}
	if err := lanes.Wait(); err != nil {
		return nil, err
	}

	if facts.Msgs > 0 {
		return new(max(facts.Now.Sub(facts.FirstTime), 0)), nil
	}
	if facts.Now.Sub(cmp.Or(facts.LastTime, facts.Created)) > quietLimit {
		if err := bus.TryStoring(ctx, h.conn); err != nil {
			return nil, err
		}
	}
	return new(time.Duration), nil
}
