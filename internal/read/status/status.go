// Package status tells how far the pipeline has got.
package status

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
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
		if err := bus.AwaitStored(ctx, conn, lane, poll); err != nil {
			return err
		}
	}
	return nil
}

// A standby knows nothing of the time since its last replayed commit. An ingester commits every few seconds.
const oldestSQL = `SELECT least(oldest_at,
	CASE WHEN pg_is_in_recovery() THEN coalesce(pg_last_xact_replay_timestamp(), pg_postmaster_start_time()) END)
	FROM refresh_backlog`

// Wait returns once all that the broker held when it was called can be queried.
func Wait(ctx context.Context, conn *nats.Conn, db *pgx.Conn) error {
	if err := WaitForBroker(ctx, conn); err != nil {
		return err
	}

	var landedAt time.Time
	if err := db.QueryRow(ctx, "SELECT now()").Scan(&landedAt); err != nil {
		return err
	}
	var oldest *time.Time
	err := db.QueryRow(ctx, oldestSQL).Scan(&oldest)
	for err == nil && oldest != nil && !oldest.After(landedAt) {
		lag := time.Since(*oldest).Round(time.Second)
		outage.Sleep(ctx, poll)
		err = db.QueryRow(ctx, oldestSQL).Scan(&oldest)
		if ctx.Err() != nil {
			return fmt.Errorf("the views are still %s behind: see the ingester's log", lag)
		}
	}
	return err
}

// Print writes the state of the queues, and of the hosts that most need a look.
// What Postgres knows is written even if the broker does not answer, or conn is nil. A part that fails is an error.
func Print(ctx context.Context, out io.Writer, conn *nats.Conn, db *pgx.Conn) error {
	var hosts int
	var states, views, drops, quarantine string
	if err := db.QueryRow(ctx, summarySQL, listedHosts).Scan(&hosts, &states, &views, &drops, &quarantine); err != nil {
		return explain(err)
	}
	health, err := Check(ctx, conn, db)
	if err != nil {
		return err
	}

	fmt.Fprintf(out, "Broker      %s\nIngester    %s\n", health.broker, health.ingester)
	fmt.Fprintf(out, "Hosts       %s\n", states)
	if err := printWatchers(ctx, out, db); err != nil {
		return explain(err)
	}
	fmt.Fprintf(out, "Queues      %s\n", health.queues)
	fmt.Fprintf(out, "Views       %s\nDropped     %s\nQuarantine  %s\n", views, drops, quarantine)
	if hosts == 0 {
		return health.Failure
	}
	fmt.Fprintln(out)
	return errors.Join(tabular.Query(ctx, out, db, "table", hostsSQL, listedHosts), health.Failure)
}

func printWatchers(ctx context.Context, out io.Writer, db *pgx.Conn) error {
	rows, _ := db.Query(ctx, watchersSQL) // CollectRows has the error
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, line := range lines {
		fmt.Fprintf(out, "Scheduler   %s\n", terminal.Printable(line))
	}
	return err
}

// A reader may not look at the schema's version, but a view that is not there tells as much.
func explain(err error) error {
	if pgerror.HasCode(err, pgerror.UndefinedTable, pgerror.UndefinedColumn) {
		return fmt.Errorf("%w: the schema is missing or older than this gpuledger: run `gpuledger migrate`", err)
	}
	return err
}
