package migrations

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/gpuledger/gpuledger/queries"

	_ "embed" // for the statements
)

//go:embed sql/lock_views.sql
var lockViewsSQL string

const (
	// No reader queues behind a wait for the turn. Its holder idles while the tables are migrated.
	waitForTurnSQL = waitLongSQL + "; SET LOCAL idle_in_transaction_session_timeout = 0"
	// An ingester reads the version first in each transaction, and a reader never does. So this lets the ingesters
	// finish, and keeps them out, before any reader has to wait.
	pauseIngestersSQL = "SET LOCAL lock_timeout = '2s'; LOCK TABLE " + versionTable
	// A slow file's locks stop no reader. Autovacuum gives way to a wait of over a second.
	waitLongSQL = "SET LOCAL lock_timeout = '5s'"
	// Readers may queue behind a wait for any other lock.
	waitBrieflySQL = "SET LOCAL lock_timeout = '200ms'"
)

// An upgrade holds the three connections on which a database is migrated.
type upgrade struct {
	observer  *pgx.Conn // takes no lock that lasts, and sees whom the other two wait for
	turn      *pgx.Conn // holds the turn, and installs the rules and views
	tables    *sql.DB   // goose's, on which each numbered file is a transaction
	tablesPID atomic.Uint32
	goose     *goose.Provider
}

func openUpgrade(ctx context.Context, observer *pgx.Conn) (*upgrade, error) {
	steps, err := numberedFiles()
	if err != nil {
		return nil, err
	}

	config := observer.Config()
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "gpuledger migrate"
	}
	turn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to Postgres: %w", err)
	}

	u := &upgrade{observer: observer, turn: turn}
	u.tables = stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(_ context.Context, conn *pgx.Conn) error {
		u.tablesPID.Store(conn.PgConn().PID())
		return nil
	}))
	u.tables.SetMaxOpenConns(1)

	u.goose, err = goose.NewProvider(goose.DialectPostgres, u.tables, nil,
		goose.WithTableName(versionTable), goose.WithGoMigrations(steps...), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		u.close(ctx)
		return nil, err
	}
	return u, nil
}

func (u *upgrade) close(ctx context.Context) {
	_ = u.tables.Close()
	_ = u.turn.Close(ctx)
}

// attempt migrates as far as it can get its locks. It holds none when it returns.
func (u *upgrade) attempt(ctx context.Context) error {
	if err := u.createTurn(ctx); err != nil {
		return fmt.Errorf("create the first tables: %w", err)
	}

	return pgx.BeginFunc(ctx, u.turn, func(tx pgx.Tx) error {
		// The turn keeps out the refresh and any other migrate, but neither readers nor a backup.
		if _, err := tx.Exec(ctx, waitForTurnSQL+"; LOCK TABLE cache.turn IN EXCLUSIVE MODE"); err != nil {
			return fmt.Errorf("take the turn: %w", err)
		}

		// Another migrate may have had the turn first. Checking in tx would keep locks that a numbered file may need.
		err := u.checkOnTables(ctx)
		if !isOutdated(err) {
			return err
		}

		if _, err := u.goose.Up(ctx); err != nil {
			return fmt.Errorf("migrate the tables: %w", err)
		}
		return install(ctx, tx)
	})
}

// createTurn applies the first numbered file to an empty database. Until then there is no turn to take,
// so an advisory lock keeps migrates apart. It is not used later, because any reader can take one.
func (u *upgrade) createTurn(ctx context.Context) error {
	return pgx.BeginFunc(ctx, u.turn, func(tx pgx.Tx) error {
		var exists bool
		err := tx.QueryRow(ctx, "SELECT to_regclass('cache.turn') IS NOT NULL").Scan(&exists)
		if err != nil || exists {
			return err
		}

		if _, err := tx.Exec(ctx, waitForTurnSQL); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", lock.DefaultLockID); err != nil {
			return err
		}
		_, err = u.goose.UpTo(ctx, 1)
		return err
	})
}

// checkOnTables runs Check on goose's connection.
func (u *upgrade) checkOnTables(ctx context.Context) error {
	conn, err := u.tables.Conn(ctx)
	if err != nil {
		return fmt.Errorf("connect to Postgres: %w", err)
	}
	defer conn.Close()

	return conn.Raw(func(driver any) error { return Check(ctx, driver.(*stdlib.Conn).Conn()) })
}

// numberedFiles returns a step for each file. A file is one transaction, and is sent whole.
//
// A file that alters a table must have a line that starts with LOCK TABLE, and be quick. Ingesters and readers are
// then kept out first, because they lock the tables in every order and would deadlock with it. Any other file may
// take its time, as to build an index or fill a column, but must take no lock that stops a reader.
func numberedFiles() ([]*goose.Migration, error) {
	entries, err := files.ReadDir(".")
	if err != nil {
		return nil, err
	}

	var steps []*goose.Migration
	for _, entry := range entries {
		version, err := goose.NumericComponent(entry.Name())
		if err != nil {
			return nil, err
		}
		text, err := files.ReadFile(entry.Name())
		if err != nil {
			return nil, err
		}
		steps = append(steps, step(version, string(text)))
	}
	return steps, nil
}

func step(version int64, text string) *goose.Migration {
	scripts := []string{waitLongSQL, text}
	if strings.Contains(text, "\nLOCK TABLE ") {
		scripts = []string{pauseIngestersSQL, waitBrieflySQL, lockViewsSQL, text}
	}

	run := func(ctx context.Context, tx *sql.Tx) error {
		for _, script := range scripts {
			if _, err := tx.ExecContext(ctx, script); err != nil {
				return err
			}
		}
		return nil
	}
	return goose.NewGoMigration(version, &goose.GoFunc{RunTx: run}, nil)
}

// install replaces the rules and views. Readers wait from the first view until the transaction ends.
func install(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, waitBrieflySQL); err != nil {
		return err
	}

	viewsLocked := false
	for _, script := range queries.Install() {
		if !viewsLocked && changesView.MatchString(script.SQL) {
			if _, err := tx.Exec(ctx, lockViewsSQL); err != nil {
				return fmt.Errorf("lock the views: %w", err)
			}
			viewsLocked = true
		}

		if _, err := tx.Exec(ctx, script.SQL); err != nil {
			return fmt.Errorf("install %s: %w", script.Name, err)
		}
	}
	return nil
}

var changesView = regexp.MustCompile(`(?m)^(CREATE OR REPLACE|ALTER|DROP) VIEW `)
