package check

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
	"github.com/gpuledger/gpuledger/internal/read/status"
	"github.com/gpuledger/gpuledger/queries"

	_ "embed" // for the query
)

//go:embed server.sql
var serverSQL string

// A postgres is the row of server.sql.
type postgres struct {
	Version                       int
	HasLZ4, IsDurable             bool
	MissingRoles                  []string
	CanEndReaders, ReadersCanFill bool
	Bytes                         int64
	PID                           int
}

const makeRoles = "have Postgres's administrator run what `gpuledger migrate --print-roles` prints"

func (r *Report) database(ctx context.Context, s Server) (isHub bool) {
	db, err := s.Database(ctx)
	var p postgres
	if err == nil {
		defer db.Close(ctx)
		rows, _ := db.Query(ctx, serverSQL) // CollectOneRow has the error
		p, err = pgx.CollectOneRow(rows, pgx.RowToStructByName[postgres])
	}
	if err != nil {
		r.fail("Postgres", err.Error(), "start it, and see to the URL, the password and pg_hba.conf")
		return false
	}

	r.settings(p)
	r.roles(p)
	r.databaseDisk(db, p)
	if !r.schema(ctx, db) {
		return false
	}
	r.pipeline(ctx, db)
	isHub, _ = status.IsHub(ctx, db) // pipeline has reported any failure
	return isHub
}

func (r *Report) settings(p postgres) {
	if p.Version < 15 {
		r.fail("Postgres", fmt.Sprint("it is version ", p.Version), "upgrade it to 15 or later")
	} else {
		r.pass("Postgres", "version %d answers", p.Version)
	}

	if p.HasLZ4 {
		r.pass("lz4", "Postgres can compress with it")
	} else {
		r.fail("lz4", "Postgres was built without it, and the tables need it", "use a distribution's build of Postgres")
	}

	if p.IsDurable {
		r.pass("durability", "fsync is on")
	} else {
		r.warn("durability", "fsync is off, so a power cut can lose or damage the ledger", "set fsync = on")
	}
}

func (r *Report) roles(p postgres) {
	var weaker []string
	if !p.CanEndReaders {
		weaker = append(weaker, "ingesters cannot end a reader that stays too long")
	}
	if p.ReadersCanFill {
		weaker = append(weaker, "a reader can fill the disk with large objects or log records")
	}

	switch {
	case len(p.MissingRoles) > 0:
		r.fail("roles", "these are missing: "+strings.Join(p.MissingRoles, ", "), makeRoles)
	case len(weaker) > 0:
		r.warn("roles", "all four exist, but "+strings.Join(weaker, ", and "), makeRoles+"; these take a superuser")
	default:
		r.pass("roles", "all four exist, with their limits on readers")
	}
}

func (r *Report) schema(ctx context.Context, db *pgx.Conn) (isCurrent bool) {
	var installed string
	err := db.QueryRow(ctx, "SELECT coalesce((SELECT hash FROM rules.installed), '')").Scan(&installed)
	switch {
	case err != nil && !pgerror.HasCode(err, pgerror.UndefinedTable):
		r.fail("schema", err.Error(), "log in as a member of gpuledger_reader")
	case installed != queries.Version():
		r.fail("schema", "it is missing, or is another release's",
			"run `gpuledger migrate` of the newest release in use")
	default:
		r.pass("schema", "it is this release's")
	}
	return installed == queries.Version()
}

func (r *Report) pipeline(ctx context.Context, db *pgx.Conn) {
	const query = `SELECT bool_and(is_working IS TRUE), string_agg(part || ': ' || detail, '; ' ORDER BY part DESC),
		(SELECT coalesce(now() - oldest_at, '0') FROM refresh_backlog)
		FROM pipeline_health`
	var isWorking bool
	var detail string
	var lag time.Duration
	if err := db.QueryRow(ctx, query).Scan(&isWorking, &detail, &lag); err != nil {
		r.fail("ingest", err.Error(), "see `gpuledger status`")
		return
	}

	if isWorking {
		r.pass("ingest", "%s", detail)
	} else {
		r.fail("ingest", detail, "start gpuledger-ingest, or see its log")
	}
	found := fmt.Sprintf("the views are %s behind what is stored", max(lag, 0).Round(time.Second))
	if lag > longestViewLag {
		r.warn("view lag", found, "after an upgrade or an outage, wait; otherwise raise refresh-workers")
	} else {
		r.pass("view lag", "%s", found)
	}
}
