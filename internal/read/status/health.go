package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/text/terminal"
)

// Health says whether new records can reach Postgres.
type Health struct {
	Failure error // it names each part that does not work

	broker, ingester, queues string
}

// A part is a row of pipeline_health.
type part struct {
	IsWorking *bool
	Detail    string
}

func (p part) failure() error {
	if p.IsWorking != nil && !*p.IsWorking {
		return errors.New(p.Detail)
	}
	return nil
}

// Check asks the broker itself, and Postgres for what the ingesters have found. conn may be nil.
func Check(ctx context.Context, conn *nats.Conn, db *pgx.Conn) (h Health, _ error) {
	const query = "SELECT is_working, detail FROM pipeline_health ORDER BY part"
	rows, _ := db.Query(ctx, query) // CollectRows has the error
	parts, err := pgx.CollectRows(rows, pgx.RowToStructByPos[part])
	if err != nil {
		return h, explain(err)
	}
	broker, ingester := parts[0], parts[1]

	isHub, err := IsHub(ctx, db)
	if err != nil {
		return h, err
	}

	var brokerErr error
	if isHub {
		h.broker, h.queues = terminal.Printable(broker.Detail), "see each member's own status"
	} else {
		h.broker, h.queues, brokerErr = askBroker(ctx, conn)
	}
	h.ingester = ingester.Detail
	if brokerErr = cmp.Or(brokerErr, broker.failure()); brokerErr != nil {
		h.broker, h.queues = "FAILING: "+terminal.Printable(brokerErr.Error()), "unknown"
		h.Failure = fmt.Errorf("the broker fails: %w", brokerErr)
	}
	if err := ingester.failure(); err != nil {
		h.ingester = "FAILING: " + ingester.Detail
		h.Failure = errors.Join(h.Failure, fmt.Errorf("the ingester fails: %w", err))
	}
	return h, nil
}

// IsHub tells whether the database only joins others, and so has no broker of its own.
func IsHub(ctx context.Context, db *pgx.Conn) (isHub bool, _ error) {
	err := db.QueryRow(ctx, "SELECT EXISTS (SELECT FROM hub_members)").Scan(&isHub)
	return isHub, explain(err)
}

// askBroker returns the lines for the broker and for its queues.
func askBroker(ctx context.Context, conn *nats.Conn) (broker, queues string, _ error) {
	if conn == nil {
		return "", "", bus.ErrUnreachable
	}

	broker = "working"
	var waiting []string
	began := time.Now()
	for _, lane := range bus.Lanes {
		state, err := bus.CheckQuorum(ctx, conn, lane, began)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			err = fmt.Errorf("%w: has `gpuledger ingest` been started?", err)
		}
		if err != nil {
			return "", "", err
		}

		if heard := state.CopiesHeard(bus.QuorumWait); heard < state.Copies {
			broker = fmt.Sprintf("working, but only %d of %d brokers answer", heard, state.Copies)
		}
		if state.Msgs > 0 {
			waiting = append(waiting, fmt.Sprintf("%s: %d waiting, the oldest for %s, %d%% full", lane, state.Msgs,
				time.Since(state.FirstTime).Round(time.Second), 100*int64(state.Bytes)/state.MaxBytes))
		}
	}
	return broker, cmp.Or(strings.Join(waiting, "\n            "), "empty"), nil
}
