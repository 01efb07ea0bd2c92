package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gpuledger/gpuledger/internal/outage"
	"github.com/gpuledger/gpuledger/queries"
)

// fullBatch is the work that a stage takes at once: this many jobs or hosts, or twenty times as many marks.
const fullBatch = 100

// refresh keeps the caches up to date. One ingester at a time has the turn.
func (in *ingester) refresh(ctx context.Context) {
	log := outage.Log{Logger: in.Logger, Activity: "refresh the caches"}
	var stages []*stage
	for _, scripts := range queries.Refresh() {
		stages = append(stages, &stage{scripts: scripts, batch: fullBatch})
	}
	for ctx.Err() == nil {
		began, busy := time.Now(), false
		var failures error
		for _, s := range stages {
			worked, err := in.advance(ctx, s)
			busy, failures = busy || worked, errors.Join(failures, err)
		}
		if ctx.Err() != nil {
			return
		}
		if log.Note(failures); failures != nil {
			in.metrics.failures.WithLabelValues("refresh").Inc()
		}
		if busy {
			// Resting half as long as it worked leaves the database to the ingest, and lets marks of one job merge.
			outage.Sleep(ctx, min(time.Since(began)/2, time.Second))
			continue
		}
		select {
		case <-in.landed:
		case <-time.After(time.Second): // another ingester may have landed something
		case <-ctx.Done():
		}
	}
}

type stage struct {
	scripts []queries.Script
	batch   int
}

// advance runs a stage once. If its SQL cannot digest some data, the batch shrinks
// until that data is alone, and is then passed over, so that it holds up nothing else.
func (in *ingester) advance(ctx context.Context, s *stage) (worked bool, err error) {
	worked, err = in.runStage(ctx, s.scripts, s.batch)
	switch {
	case !isBadData(err):
		s.batch = min(2*s.batch, fullBatch)
		return worked, err
	case s.batch > 1:
		s.batch /= 2
		return true, nil
	}
	in.Logger.Error("passed over data that a rule fails on; its views are out of date", "error", err)
	in.metrics.failures.WithLabelValues("rule").Inc()
	return in.runStage(ctx, s.scripts[:1], 1)
}

var errNothingToDo = errors.New("nothing to do")

func (in *ingester) runStage(ctx context.Context, scripts []queries.Script, batch int) (worked bool, err error) {
	err = pgx.BeginFunc(ctx, in.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, fmt.Sprintf("%sSET LOCAL gpuledger.batch = %d", sql("take_turn"), batch)); err != nil {
			return err
		}
		var installed string
		if err := tx.QueryRow(ctx, "SELECT hash FROM ledger.rules_version").Scan(&installed); err != nil {
			return err
		}
		if installed != queries.Version() {
			return errors.New("the database was migrated by another release: restart this ingester with that release")
		}
		for i, script := range scripts {
			began := time.Now()
			tag, err := tx.Exec(ctx, script.SQL)
			if err != nil {
				return fmt.Errorf("%s: %w", script.Name, err)
			}
			if i == 0 && tag.RowsAffected() == 0 {
				return errNothingToDo
			}
			in.metrics.refresh.WithLabelValues(script.Name).Add(time.Since(began).Seconds())
		}
		return nil
	})
	const lockNotAvailable = "55P03"
	var failure *pgconn.PgError
	if errors.Is(err, errNothingToDo) || errors.As(err, &failure) && failure.Code == lockNotAvailable {
		return false, nil
	}
	return err == nil, err
}
