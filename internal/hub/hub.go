// Package hub makes a database whose public views show those of several others, through postgres_fdw.
// queries/install/97_hub.sql builds those views.
package hub

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
	"github.com/gpuledger/gpuledger/internal/text/terminal"
	"github.com/gpuledger/gpuledger/migrations"
)

//go:embed register.sql
var registerSQL string

// The extensions lie in a schema that no reader may use, so that none can make the server connect anywhere.
const extensionsSQL = `
	CREATE SCHEMA IF NOT EXISTS hub;
	CREATE EXTENSION IF NOT EXISTS postgres_fdw SCHEMA hub;
	CREATE EXTENSION IF NOT EXISTS dblink SCHEMA hub;
	GRANT USAGE ON SCHEMA hub TO gpuledger_owner;
	GRANT USAGE ON FOREIGN DATA WRAPPER postgres_fdw TO gpuledger_owner;`

// Join makes the database at url a hub of exactly these members, and writes a line on each.
// If one cannot be read, the hub keeps the members that it had.
func Join(ctx context.Context, out io.Writer, url string, members []Member) error {
	url, err := prepare(ctx, url)
	if err != nil {
		return err
	}
	if err := migrations.Apply(ctx, url); err != nil {
		return err
	}

	db, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer db.Close(ctx)
	var lines []string
	err = pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		lines, err = register(ctx, tx, members)
		return err
	})
	if err != nil {
		return err
	}

	if err := migrations.Apply(ctx, url); err != nil {
		return fmt.Errorf("%w\nthe views are as they were: run the same command again", err)
	}
	_, err = fmt.Fprintln(out, strings.Join(lines, "\n"))
	return err
}

// prepare does what needs a superuser, if url is one's. It returns the URL with which the rest is done.
func prepare(ctx context.Context, url string) (ownersURL string, _ error) {
	db, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", fmt.Errorf("connect to Postgres: %w", err)
	}
	defer db.Close(ctx)

	const query = `SELECT current_setting('is_superuser')::boolean, to_regclass('ledger.host') IS NOT NULL,
		to_regnamespace('hub') IS NOT NULL`
	var isSuperuser, isMigrated, isPrepared bool
	if err := db.QueryRow(ctx, query).Scan(&isSuperuser, &isMigrated, &isPrepared); err != nil {
		return "", err
	}
	if isMigrated {
		if err := checkEmpty(ctx, db); err != nil {
			return "", err
		}
	}

	switch {
	case !isSuperuser && !isPrepared:
		return "", errors.New("the first time, --database-url must be a superuser's, to install postgres_fdw")
	case !isSuperuser:
		return url, nil
	}
	if _, err := db.Exec(ctx, migrations.Roles+extensionsSQL); err != nil {
		return "", fmt.Errorf("install postgres_fdw and dblink: %w", err)
	}
	return withParameter(url, "role=gpuledger_owner"), nil
}

func checkEmpty(ctx context.Context, db *pgx.Conn) error {
	var holdsRecords bool
	err := db.QueryRow(ctx, "SELECT EXISTS (SELECT FROM ledger.host) OR EXISTS (SELECT FROM ledger.accounting)").
		Scan(&holdsRecords)
	if err == nil && holdsRecords {
		return errors.New("this database holds records, which a hub would hide: " +
			"create an empty one for the hub, and name this one as a member")
	}
	return err
}

func withParameter(url, parameter string) string {
	switch {
	case !strings.Contains(url, "://"):
		return url + " " + parameter
	case strings.Contains(url, "?"):
		return url + "&" + parameter
	}
	return url + "?" + parameter
}

// register stores the members. Without a version of its rules, the database has its views built by the next migration.
func register(ctx context.Context, tx pgx.Tx, members []Member) (lines []string, _ error) {
	if _, err := tx.Exec(ctx, "DELETE FROM ledger.rules_version; DELETE FROM ledger.member;"+registerSQL); err != nil {
		return nil, err
	}

	holders := map[string]string{} // the member of each cluster
	for _, m := range members {
		clusters, err := m.register(ctx, tx)
		if err != nil {
			return nil, fmt.Errorf("member %s: %w", m.name, err)
		}
		for _, cluster := range clusters {
			if other, isTaken := holders[cluster]; isTaken {
				return nil, fmt.Errorf("members %s and %s both have a cluster named %q, so their jobs and hosts "+
					"would merge: each cluster needs a --cluster of its own", other, m.name, cluster)
			}
			holders[cluster] = m.name
		}

		held := "no cluster yet"
		if len(clusters) > 0 {
			held = terminal.Printable(strings.Join(clusters, ", "))
		}
		lines = append(lines, m.name+": "+held)
	}
	return lines, nil
}

// register asks the member through the hub's server, which is what will have to reach it.
func (m Member) register(ctx context.Context, tx pgx.Tx) (clusters []string, _ error) {
	if _, err := tx.Exec(ctx, "CALL pg_temp.register($1, $2, $3)", m.name, m.server, m.login); err != nil {
		return nil, explain(err)
	}

	const identity = "extract(epoch FROM pg_postmaster_start_time()) || current_database()"
	const ask = `SELECT clusters, is_hub OR identity = ` + identity + `
		FROM hub.dblink($1::text, $$
			SELECT ARRAY(SELECT cluster FROM hosts UNION SELECT cluster FROM job_requests ORDER BY 1),
				EXISTS (SELECT FROM hub_members), ` + identity + `
		$$) member (clusters text[], is_hub boolean, identity text)`
	var isHub bool
	if err := tx.QueryRow(ctx, ask, m.name).Scan(&clusters, &isHub); err != nil {
		return nil, explain(err)
	}
	if isHub {
		return nil, errors.New("it is a hub itself: name its members instead")
	}
	return clusters, nil
}

func explain(err error) error {
	failure, fromPostgres := errors.AsType[*pgconn.PgError](err)
	switch {
	case !fromPostgres:
		return err
	case failure.Code == pgerror.UndefinedTable:
		return errors.New("its schema is missing or older than this gpuledger: run `gpuledger migrate` on it")
	case failure.Code == pgerror.UniqueViolation:
		return errors.New("it is named twice")
	}
	return errors.New(strings.TrimSpace(failure.Message + "\n" + failure.Detail + "\n" + failure.Hint))
}
