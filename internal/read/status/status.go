// Package status tells how far the pipeline has got.
package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/internal/read/tabular"
	"github.com/gpuledger/gpuledger/internal/text/terminal"

	_ "embed" // for the queries
)

var (
	//go:embed summary.sql
	summarySQL string
	//go:embed hosts.sql
	hostsSQL string
	//go:embed watchers.sql
	watchersSQL string
)

const (
	poll        = 20 * time.Millisecond
	listedHosts = 20
)

// WaitForBroker returns once an ingester has stored all that the broker held when it was called.
func WaitForBroker(ctx context.Context, conn *nats.Conn) error {
	for _, lane := range bus.Lanes {
		state, err := bus.Backlog(ctx, conn, lane)
		last := state.LastSeq
		for err == nil && state.Msgs > 0 && state.FirstSeq <= last {
			if !outage.Sleep(ctx, poll) {
				return fmt.Errorf("%d %s messages still wait for an ingester", state.Msgs, lane)
			}
			state, err = bus.Backlog(ctx, conn, lane)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Wait returns once all that the broker held when it was called can be queried.
func Wait(ctx context.Context, conn *nats.Conn, db *pgx.Conn) error {
	if err := WaitForBroker(ctx, conn); err != nil {
		return err
	}

	var landedAt time.Time
	if err := db.QueryRow(ctx, "SELECT now()").Scan(&landedAt); err != nil {
		return err
	}
	for {
		var oldest *time.Time
		if err := db.QueryRow(ctx, "SELECT oldest_at FROM refresh_backlog").Scan(&oldest); err != nil {
			return err
		}
		if oldest == nil || oldest.After(landedAt) {
			return nil
		}

		if !outage.Sleep(ctx, poll) {
			return fmt.Errorf("the views are still %s behind: see the ingester's log",
				time.Since(*oldest).Round(time.Second))
		}
	}
}

// Print writes the state of the queues, and of the hosts that most need a look.
// What Postgres knows is written even if the broker does not answer, or conn is nil.
func Print(ctx context.Context, out io.Writer, conn *nats.Conn, db *pgx.Conn) error {
	var hosts int
	var states, views, drops, quarantine string
	if err := db.QueryRow(ctx, summarySQL, listedHosts).Scan(&hosts, &states, &views, &drops, &quarantine); err != nil {
		return explain(err)
	}
	fmt.Fprintf(out, "Hosts       %s\n", states)
	if err := printWatchers(ctx, out, db); err != nil {
		return explain(err)
	}
	unreachable := printQueues(ctx, out, conn)
	fmt.Fprintf(out, "Views       %s\nDropped     %s\nQuarantine  %s\n", views, drops, quarantine)
	if hosts == 0 {
		return unreachable
	}
	fmt.Fprintln(out)
	return errors.Join(tabular.Query(ctx, out, db, "table", hostsSQL, listedHosts), unreachable)
}

func printWatchers(ctx context.Context, out io.Writer, db *pgx.Conn) error {
	rows, _ := db.Query(ctx, watchersSQL) // CollectRows has the error
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, line := range lines {
		fmt.Fprintf(out, "Scheduler   %s\n", terminal.Printable(line))
	}
	return err
}

func printQueues(ctx context.Context, out io.Writer, conn *nats.Conn) error {
	if conn == nil {
		fmt.Fprintln(out, "Queues      unknown")
		return nil
	}
	var queues []string
	for _, lane := range bus.Lanes {
		state, err := bus.Backlog(ctx, conn, lane)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			err = fmt.Errorf("%w: has `gpuledger ingest` been started?", err)
		}
		if err != nil {
			fmt.Fprintln(out, "Queues      unknown")
			return err
		}
		if state.Msgs > 0 {
			queues = append(queues, fmt.Sprintf("%s: %d waiting, the oldest for %s, %d%% full",
				lane, state.Msgs, time.Since(state.FirstTime).Round(time.Second), 100*int64(state.Bytes)/state.MaxBytes))
		}
	}
	fmt.Fprintf(out, "Queues      %s\n", cmp.Or(strings.Join(queues, "\n            "), "empty"))
	return nil
}

// A reader may not look at the schema's version, but a view that is not there tells as much.
func explain(err error) error {
	const undefinedTable, undefinedColumn = "42P01", "42703"
	var failure *pgconn.PgError
	if errors.As(err, &failure) && (failure.Code == undefinedTable || failure.Code == undefinedColumn) {
		return fmt.Errorf("%w: the schema is missing or older than this gpuledger: run `gpuledger migrate`", err)
	}
	return err
}
