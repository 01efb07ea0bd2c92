package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
	"github.com/gpuledger/gpuledger/migrations"
)

// sessionSettings hold on every connection, unless the URL gives them other values.
var sessionSettings = map[string]string{
	"synchronous_commit":                  "on",  // an acknowledged message must survive a crash
	"idle_in_transaction_session_timeout": "60s", // an ingester that vanishes must not keep its locks
	"jit":                                 "off", // compiling a query takes longer than any of these run
	"timezone":                            "UTC",
}

func openPool(ctx context.Context, url string) (*pgxpool.Pool, error) {
	pool, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("read the database URL: %w", err)
	}
	pool.MaxConns = int32(len(bus.Lanes) + 3) // and three that housekeeping, health and metrics share
	pool.ConnConfig.ConnectTimeout = cmp.Or(pool.ConnConfig.ConnectTimeout, 10*time.Second)
	pool.AfterConnect = prepareConnection
	for name, value := range sessionSettings {
		pool.ConnConfig.RuntimeParams[name] = cmp.Or(pool.ConnConfig.RuntimeParams[name], value)
	}
	return pgxpool.NewWithConfig(ctx, pool)
}

const poolerAdvice = "an ingester keeps settings and temporary tables in its sessions, " +
	"so give it the address of Postgres itself, and not of a pooler such as PgBouncer"

// explainPooler knows PgBouncer's refusal of the settings.
func explainPooler(err error) error {
	if pgerror.HasCode(err, pgerror.ProtocolViolation) {
		return fmt.Errorf("%w\n%s", err, poolerAdvice)
	}
	return err
}

// checkSessionSettings finds a pooler that was told to ignore the settings.
func checkSessionSettings(ctx context.Context, conn *pgx.Conn) error {
	const query = `SELECT array(
		SELECT name FROM pg_settings WHERE lower(name) = ANY ($1) AND source NOT IN ('client', 'session')
		ORDER BY name)`

	var dropped []string
	names := slices.Collect(maps.Keys(sessionSettings))
	if err := conn.QueryRow(ctx, query, pgx.QueryExecModeExec, names).Scan(&dropped); err != nil {
		return err
	}
	if len(dropped) > 0 {
		return fmt.Errorf("%s did not reach Postgres: %s", strings.Join(dropped, ", "), poolerAdvice)
	}
	return nil
}

// prepareConnection refuses a pooler, another release's schema or a hub,
// and teaches pgx the ledger's composite types.
func prepareConnection(ctx context.Context, conn *pgx.Conn) error {
	if err := checkSessionSettings(ctx, conn); err != nil {
		return err
	}
	if err := migrations.Check(ctx, conn); err != nil {
		return err
	}
	var isHub bool
	if err := conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM ledger.member)").Scan(&isHub); err != nil {
		return err
	}
	if isHub {
		return errors.New("this database is a hub, which would hide what is stored in it: name one of its members")
	}

	var names []string
	if err := conn.QueryRow(ctx, sql("composite_types")).Scan(&names); err != nil {
		return err
	}
	types, err := conn.LoadTypes(ctx, names)
	conn.TypeMap().RegisterTypes(types)
	speedUpArrays(conn.TypeMap(), types)
	return err
}
