package plan

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/read/typed"
)

//go:embed sql
var files embed.FS

const (
	day = 24 * time.Hour
	// usualDays is how far back a plan looks, unless it is told.
	usualDays = 90
)

// A record is what is known of one cluster in one period. Its times are Unix seconds.
type record struct {
	ctx context.Context
	db  *pgx.Conn

	cluster      string
	since, until int64
	models       map[string]model
	hosts        []*host
	jobs         []job

	// What is known only in part, or is left out.
	undescribedHosts               int
	gaveUp, lostSight, withoutSize int
}

// A model is a row of gpu_models. Of one that no collector has seen, at most the price is known.
type model struct {
	Model       string
	Processor   string
	VRAMBytes   int64
	DividesInto []int
	CardHour    *float64
}

func (r *record) isSimulated() bool { return r.cluster == bus.SimulatedCluster }

// query runs a file of sql/, which may also use the cluster and the period. The rows hold any error.
func (r *record) query(name string, more pgx.NamedArgs) pgx.Rows {
	args := pgx.NamedArgs{"cluster": r.cluster, "since": moment(r.since), "until": moment(r.until)}
	maps.Copy(args, more)
	text, _ := files.ReadFile("sql/" + name + ".sql") // Postgres is asked nothing if it is missing, and tests fail
	rows, _ := r.db.Query(r.ctx, string(text), args)
	return rows
}

// readAll fills the fields that have the names of a query's columns.
func readAll[T any](r *record, name string, more pgx.NamedArgs) ([]T, error) {
	found, err := pgx.CollectRows(r.query(name, more), pgx.RowToStructByName[T])
	if err != nil {
		return nil, fmt.Errorf("read the %s: %w", name, err)
	}
	return found, nil
}

// openRecord chooses the cluster and the period.
func openRecord(ctx context.Context, db *pgx.Conn, request Request) (*record, error) {
	r := &record{ctx: ctx, db: db}
	since, until, err := r.readPeriod(request)
	if err != nil {
		return nil, err
	}

	type recorded struct {
		Cluster         string
		FirstAt, LastAt time.Time
	}
	clusters, err := readAll[recorded](r, "clusters", nil)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, c := range clusters {
		names = append(names, c.Cluster)
	}
	if r.cluster, err = chooseCluster(request.Cluster, names); err != nil {
		return nil, err
	}

	known := clusters[slices.Index(names, r.cluster)]
	if known.LastAt.Before(since) || !known.FirstAt.Before(until) {
		return nil, refuse("the scheduler's record of %s has submissions from %s to %s, and none in the period: "+
			"choose --since and --until within that",
			r.cluster, known.FirstAt.UTC().Format(time.DateOnly), known.LastAt.UTC().Format(time.DateOnly))
	}
	r.since, r.until = max(since.Unix(), known.FirstAt.Unix()), until.Unix()
	return r, nil
}

// readPeriod takes in whole days, as the questions do.
func (r *record) readPeriod(request Request) (since, until time.Time, err error) {
	last, err := typed.Time(r.ctx, r.db, cmp.Or(strings.TrimSpace(request.Until), "today"))
	if err != nil {
		return since, until, refuseTyped("--until", err)
	}
	first := last.Add(-usualDays * day)
	if text := strings.TrimSpace(request.Since); text != "" {
		if first, err = typed.Time(r.ctx, r.db, text); err != nil {
			return since, until, refuseTyped("--since", err)
		}
	}

	since, until = first.Truncate(day), last.Truncate(day).Add(day)
	if !since.Before(until) {
		err = refuse("--since (%s) is after --until (%s)", first.Format(time.DateOnly), last.Format(time.DateOnly))
	}
	return since, until, err
}

// refuseTyped names the flag in which something could not be read. An error of the database stays one.
func refuseTyped(flag string, err error) error {
	if typed.IsMistake(err) {
		return refuse("%s: %s", flag, err)
	}
	return err
}

func chooseCluster(name string, recorded []string) (string, error) {
	switch {
	case len(recorded) == 0:
		return "", refuse("a plan needs the scheduler's record of when jobs were submitted, and there is none: " +
			"run `gpuledger watch`, or import the output of sacct with its fields Submit, Start, End, AllocTRES " +
			"and NodeList")
	case name == "" && len(recorded) == 1:
		return recorded[0], nil
	case name == "":
		return "", refuse("a plan is for one cluster: set --cluster to one of %s", strings.Join(recorded, ", "))
	}

	cluster, err := typed.Choice(name, recorded)
	if err != nil {
		return "", refuse("there is no scheduler's record of a cluster %.60q: set --cluster to one of %s",
			name, strings.Join(recorded, ", "))
	}
	return cluster, nil
}
