// Package perfetto writes a job's kept launches as a trace that Perfetto opens.
package perfetto

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/internal/text/tracejson"
)

var (
	//go:embed launches.sql
	launchesQuery string
	//go:embed events.sql
	eventsQuery string
)

// A happening is a row of events.sql.
type happening struct {
	Track, Name, Detail string
	StartedAt           time.Time
	EndedAt             *time.Time
}

// A launch is a row of launches.sql.
type launch struct {
	processKey          uuid.UUID
	process             tracejson.Process
	kernel              string
	startedAt           *time.Time
	startNS, durationNS int64
	args                tracejson.Launch
}

func (l *launch) columns() []any {
	p, a := &l.process, &l.args
	return []any{
		(*[16]byte)(&l.processKey), &p.Host, &p.PID, &p.Rank, &l.kernel, &a.Symbol, &l.startedAt, &l.startNS,
		&l.durationNS, &a.NodeID, &a.Stream, &a.Grid, &a.Block, &a.WaitedNS, &a.CorrectionNS, &a.EngineID,
	}
}

// Write streams the trace. Its memory grows with the job's streams, and not with its launches.
// It writes nothing if no launch was kept.
func Write(ctx context.Context, out io.Writer, db *pgx.Conn, job report.Job) error {
	if err := write(ctx, out, db, job); err != nil {
		return fmt.Errorf("trace job %s: %w", job.ID, err)
	}
	return nil
}

func write(ctx context.Context, out io.Writer, db *pgx.Conn, job report.Job) error {
	rows, _ := db.Query(ctx, eventsQuery, job.Key) // rows holds the error
	happenings, err := pgx.CollectRows(rows, pgx.RowToStructByPos[happening])
	if err != nil {
		return err
	}

	var t *trace
	var l launch
	rows, _ = db.Query(ctx, launchesQuery, job.Key)
	_, err = pgx.ForEachRow(rows, l.columns(), func() error {
		if t == nil {
			t = begin(out, job, earliest(happenings, l.startedAt))
			t.addHappenings(happenings)
		}
		t.addLaunch(&l)
		return t.err
	})
	if err != nil {
		return err
	}
	if t == nil {
		return errors.New("none of its launches is stored: they come from `gpuledger run` or `gpuledger import`, " +
			"and the probe's are kept for 7 days by default")
	}
	return t.end()
}

// earliest is the moment that the trace counts from. Perfetto drops whatever lies before that.
func earliest(happenings []happening, firstLaunch *time.Time) time.Time {
	if len(happenings) > 0 && (firstLaunch == nil || happenings[0].StartedAt.Before(*firstLaunch)) {
		return happenings[0].StartedAt
	}
	if firstLaunch != nil {
		return *firstLaunch
	}
	return time.Time{}
}
