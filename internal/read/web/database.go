package web

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/gpuledger/gpuledger/internal/read/viewer"
)

const (
	maxConnections = 4  // pages being read at once
	maxRequests    = 64 // those, and the ones that wait their turn
)

func openPool(config Config) (*pgxpool.Pool, error) {
	pool, err := pgxpool.ParseConfig(config.DatabaseURL)
	if err != nil {
		return nil, fmt.Errorf("read --database-url: %w", err)
	}
	pool.MaxConns = maxConnections
	pool.ConnConfig.RuntimeParams["application_name"] = "gpuledger serve"
	prepareUnlessPooled(pool)
	return pgxpool.NewWithConfig(context.Background(), pool)
}

// prepareUnlessPooled keeps prepared statements, which save a page up to half of its time, once a connection has
// shown that it leads to Postgres itself. A pooler gives its clients process ids of its own.
func prepareUnlessPooled(pool *pgxpool.Config) {
	var isDirect atomic.Bool
	mode := func() pgx.QueryExecMode {
		if isDirect.Load() {
			return pgx.QueryExecModeCacheStatement
		}
		return viewer.QueryMode
	}

	pool.BeforeConnect = func(_ context.Context, config *pgx.ConnConfig) error {
		config.DefaultQueryExecMode = mode()
		return nil
	}
	pool.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		var pid uint32
		if err := conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeExec).Scan(&pid); err != nil {
			return err
		}
		isDirect.Store(pid == conn.PgConn().PID())
		return nil
	}
	pool.AfterRelease = func(conn *pgx.Conn) (keep bool) { return conn.Config().DefaultQueryExecMode == mode() }
}

// A reading is one page's connection. It keeps its first error, after which queries return nothing.
type reading struct {
	ctx  context.Context
	conn *pgx.Conn
	err  error
}

// all runs a file of sql/. Its columns fill the fields of the same names.
func all[T any](db *reading, name string, args pgx.NamedArgs) (found []T) {
	if db.err != nil {
		return nil
	}
	query, err := files.ReadFile("sql/" + name + ".sql")
	if err == nil {
		rows, _ := db.conn.Query(db.ctx, string(query), args) // CollectRows returns its error
		found, err = pgx.CollectRows(rows, pgx.RowToStructByNameLax[T])
	}
	if err != nil {
		db.err = fmt.Errorf("run %s.sql: %w", name, err)
	}
	return found
}

// one is all for a query that gives one row.
func one[T any](db *reading, name string, args pgx.NamedArgs) (first T) {
	if found := all[T](db, name, args); len(found) > 0 {
		return found[0]
	}
	return first
}
