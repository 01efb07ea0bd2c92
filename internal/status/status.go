// Package status tells how far the pipeline has got.
package status

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/outage"
	"github.com/gpuledger/gpuledger/internal/tabular"

	_ "embed" // for the queries
)

var (
	//go:embed summary.sql
	summarySQL string
	//go:embed hosts.sql
	hostsSQL string
)

const poll = 20 * time.Millisecond

// Wait returns once all that the broker held when it was called can be queried.
func Wait(ctx context.Context, conn *nats.Conn, db *pgx.Conn) error {
	for _, lane := range bus.Lanes {
		state, err := bus.Backlog(ctx, conn, lane)
		for last := state.LastSeq; err == nil && state.Msgs > 0 && state.FirstSeq <= last; {
			if !outage.Sleep(ctx, poll) {
				return fmt.Errorf("%d %s messages still wait for an ingester", state.Msgs, lane)
			}
			state, err = bus.Backlog(ctx, conn, lane)
		}
		if err != nil {
			return err
		}
	}
	var landedAt time.Time
	if err := db.QueryRow(ctx, "SELECT now()").Scan(&landedAt); err != nil {
		return err
	}
	for {
		var items int
		var behind bool
		if err := db.QueryRow(ctx, "SELECT items, coalesce(oldest_at <= $1, false) FROM refresh_backlog", landedAt).Scan(&items, &behind); err != nil || !behind {
			return err
		}
		if !outage.Sleep(ctx, poll) {
			return fmt.Errorf("the views are still %d items behind: see the ingester's log", items)
		}
	}
}

// Print writes the state of the queues, and of the hosts that most need a look.
func Print(ctx context.Context, out io.Writer, conn *nats.Conn, db *pgx.Conn) error {
	var hosts, views, drops, quarantine string
	if err := db.QueryRow(ctx, summarySQL).Scan(&hosts, &views, &drops, &quarantine); err != nil {
		return err
	}
	fmt.Fprintf(out, "Hosts       %s\n", hosts)
	for _, lane := range bus.Lanes {
		state, err := bus.Backlog(ctx, conn, lane)
		if err != nil {
			return err
		}
		lag := ""
		if state.Msgs > 0 {
			lag = fmt.Sprintf(", the oldest for %s", time.Since(state.FirstTime).Round(time.Second))
		}
		fmt.Fprintf(out, "Queue       %s: %d waiting%s\n", lane, state.Msgs, lag)
	}
	fmt.Fprintf(out, "Views       %s\nDropped     %s\nQuarantine  %s\n\n", views, drops, quarantine)
	return tabular.Query(ctx, out, db, "table", hostsSQL)
}
