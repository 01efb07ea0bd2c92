package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/migrations"
)

// fold works through the jobs that are old enough.
func (in *ingester) fold(ctx context.Context) error {
	return in.jobByJob(ctx, func(tx pgx.Tx) (found bool, err error) {
		if err := migrations.Check(ctx, tx.Conn()); err != nil {
			return false, err
		}
		err = tx.QueryRow(ctx, "SELECT rules.fold_a_job($1)", in.FoldDays).Scan(&found)
		return found, err
	})
}

// dropProcesses goes once through the jobs that are old enough. One that has to wait is left for the next time.
func (in *ingester) dropProcesses(ctx context.Context) error {
	const next = "SELECT last_seen_at, job_key FROM rules.age_next_job($1, $2, $3)"
	var at time.Time
	var key uuid.UUID

	return in.jobByJob(ctx, func(tx pgx.Tx) (bool, error) {
		err := tx.QueryRow(ctx, next, in.ProcessDays, at, key).Scan(&at, &key)
		if errors.Is(err, pgx.ErrNoRows) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		return true, migrations.Check(ctx, tx.Conn()) // after the turn, as a migration takes its locks in that order
	})
}

// jobByJob repeats a transaction until it finds no job.
// It rests as long as it works, so that years of history do not crowd out what is new.
func (in *ingester) jobByJob(ctx context.Context, takeNext func(pgx.Tx) (found bool, err error)) error {
	for {
		began := time.Now()
		var found bool
		err := pgx.BeginFunc(ctx, in.pool, func(tx pgx.Tx) (err error) {
			found, err = takeNext(tx)
			return err
		})
		if err != nil || !found || !outage.Sleep(ctx, time.Since(began)) {
			return err
		}
	}
}
