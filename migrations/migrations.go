// Package migrations brings a database up to date: first the tables, by the
// numbered files here, and then the rules and views of package queries.
package migrations

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/pressly/goose/v3"

	"github.com/gpuledger/gpuledger/queries"
)

//go:embed 0*.sql
var files embed.FS

// Roles is the SQL with which an administrator makes the roles that own, ingest and read.
//
//go:embed roles.sql
var Roles string

const versionTable = "gpuledger_migrations"

// Apply migrates the database at url. It is safe to repeat, and to run from several places at once.
//
// It waits for a lock only briefly, since readers queue behind it. When a session is in its way, it gives
// its locks back, names that session in the default log, and tries again until ctx ends.
func Apply(ctx context.Context, url string) error {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return fmt.Errorf("connect to Postgres: %w", err)
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // a pooler keeps no named statement
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("connect to Postgres: %w", err)
	}
	defer conn.Close(ctx)

	warnOfOldRoles(ctx, conn)

	err = Check(ctx, conn)
	if !isOutdated(err) {
		return err
	}

	u, err := openUpgrade(ctx, conn)
	if err != nil {
		return err
	}
	defer u.close(ctx)

	return u.retry(ctx)
}

// warnOfOldRoles tells of roles that release 0.1 made, or an administrator who could not grant all they need.
func warnOfOldRoles(ctx context.Context, conn *pgx.Conn) {
	const query = `SELECT EXISTS (
		SELECT FROM pg_roles
		WHERE rolname = 'gpuledger_owner' AND NOT pg_has_role(oid, 'pg_signal_backend', 'USAGE'))`

	var areOld bool
	err := conn.QueryRow(ctx, query).Scan(&areOld)
	if err == nil && areOld { // the next query reports a failure
		slog.Warn("the roles let a reader keep its locks for ever",
			"advice", "as a superuser, run the SQL that `gpuledger migrate --print-roles` prints")
	}
}

var (
	errOlder = errors.New(
		"the database's schema is missing or older than this gpuledger: run `gpuledger migrate`")
	errOtherRules = errors.New(
		"the database's views are from another release of gpuledger: run `gpuledger migrate`")
)

// isOutdated tells whether an error of Check is one that Apply mends.
func isOutdated(err error) bool {
	return errors.Is(err, errOlder) || errors.Is(err, errOtherRules)
}

const installedSQL = "SELECT (SELECT coalesce(max(version_id), 0) FROM " + versionTable + ")," +
	" coalesce((SELECT hash FROM ledger.rules_version), '')"

// Check returns an error unless the database has exactly this release's schema.
func Check(ctx context.Context, conn *pgx.Conn) error {
	latest, err := latestVersion()
	if err != nil {
		return err
	}

	var version int64
	var rules string
	err = conn.QueryRow(ctx, installedSQL).Scan(&version, &rules)
	switch {
	case hasCode(err, undefinedTable):
		return errOlder
	case err != nil:
		return fmt.Errorf("read the schema's version: %w", err)
	case version < latest:
		return errOlder
	case version > latest:
		return fmt.Errorf(
			"the database's schema is version %d, and this gpuledger knows only up to %d: upgrade gpuledger",
			version, latest)
	case rules != queries.Version():
		return errOtherRules
	}
	return nil
}

func latestVersion() (int64, error) {
	known, err := files.ReadDir(".")
	if err != nil {
		return 0, err
	}
	return goose.NumericComponent(known[len(known)-1].Name())
}

// The SQLSTATEs that this package acts on. It lies below package pgerror, which has the others.
const (
	undefinedTable   = "42P01"
	lockNotAvailable = "55P03"
	deadlockDetected = "40P01"
)

func hasCode(err error, codes ...string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, failure.Code)
}
