// Package migrations brings a database up to date: first the tables, by the
// numbered files here, and then the rules and views of package queries.
package migrations

import (
	"context"
	"embed"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/gpuledger/gpuledger/queries"
)

//go:embed 0*.sql
var files embed.FS

// Roles is the SQL with which a superuser makes the roles that own, ingest and read.
//
//go:embed roles.sql
var Roles string

const versionTable = "gpuledger_migrations"

// Apply migrates the database at url. It is safe to repeat, and to run from several places at once.
func Apply(ctx context.Context, url string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return fmt.Errorf("connect to Postgres: %w", err)
	}
	defer conn.Close(ctx)
	if err := Check(ctx, conn); !errors.Is(err, errOlder) && !errors.Is(err, errOtherRules) {
		return err
	}
	db := stdlib.OpenDB(*conn.Config())
	defer db.Close()
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files, goose.WithTableName(versionTable), goose.WithSessionLocker(locker))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the tables: %w", err)
	}
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		for _, script := range queries.Install() {
			if _, err := tx.Exec(ctx, script.SQL); err != nil {
				return fmt.Errorf("install %s: %w", script.Name, err)
			}
		}
		return nil
	})
}

var (
	errOlder      = errors.New("the database's schema is missing or older than this gpuledger: run `gpuledger migrate`")
	errOtherRules = errors.New("the database's views are from another release of gpuledger: run `gpuledger migrate`")
)

// Check returns an error unless the database has exactly this release's schema.
func Check(ctx context.Context, conn *pgx.Conn) error {
	known, err := files.ReadDir(".")
	if err != nil {
		return err
	}
	latest, err := goose.NumericComponent(known[len(known)-1].Name())
	if err != nil {
		return err
	}
	var version int64
	var rules string
	err = conn.QueryRow(ctx, "SELECT (SELECT max(version_id) FROM "+versionTable+"), coalesce((SELECT hash FROM ledger.rules_version), '')").
		Scan(&version, &rules)
	const undefinedTable = "42P01"
	var failure *pgconn.PgError
	switch {
	case errors.As(err, &failure) && failure.Code == undefinedTable, err == nil && version < latest:
		return errOlder
	case err != nil:
		return fmt.Errorf("read the schema's version: %w", err)
	case version > latest:
		return fmt.Errorf("the database's schema is version %d, and this gpuledger knows only up to %d: upgrade gpuledger", version, latest)
	case rules != queries.Version():
		return errOtherRules
	}
	return nil
}
