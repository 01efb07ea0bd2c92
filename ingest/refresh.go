package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/migrations"
	"github.com/gpuledger/gpuledger/queries"
	"github.com/gpuledger/gpuledger/schema"
)

// A stage takes as many marks as it can do in a turn's time, within these bounds, or a twentieth as many jobs or hosts.
const (
	turnTime     = time.Second
	smallBatch   = 400
	fullBatch    = 2000
	marksPerItem = 20
)

// refresh keeps the caches up to date. One ingester at a time has the turn.
func (in *ingester) refresh(ctx context.Context) {
	log := outage.Log{Logger: in.Logger, Activity: "refresh the caches"}
	var stages []*stage
	for _, scripts := range queries.Refresh() {
		stages = append(stages, &stage{scripts: scripts, batch: fullBatch})
	}
	for round := 0; ctx.Err() == nil; round++ {
		began, busy := time.Now(), false
		var failure error
		run := func(s *stage) bool {
			worked, err := in.advance(ctx, s)
			busy, failure = busy || worked, cmp.Or(failure, err)
			return worked
		}
		run(stages[0])
		for _, later := range stages[1:] {
			// While messages queue, findings and rollups would soon be stale again, so they get fewer turns.
			if round%4 > 0 && time.Since(time.Unix(0, in.lastBehind.Load())) < time.Second {
				break
			}
			// New jobs wait for no more than one turn of a later stage.
			if turn := time.Now(); run(later) && time.Since(turn) > turnTime/2 {
				run(stages[0])
			}
		}
		if ctx.Err() != nil {
			return
		}
		log.Note(in.metrics.count("refresh", failure))
		if busy {
			// Resting half as long as it worked leaves the database to the ingest, and lets marks of one job merge.
			outage.Sleep(ctx, min(time.Since(began)/2, turnTime/2))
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
	batch   int // in marks
}

// advance runs a stage once. If its SQL fails on some data or takes too long, the batch shrinks
// until that data is alone, and is then passed over, so that it holds up nothing else.
func (in *ingester) advance(ctx context.Context, s *stage) (worked bool, err error) {
	began := time.Now()
	err = pgx.BeginFunc(ctx, in.pool, func(tx pgx.Tx) error { return in.runStage(ctx, tx, s) })
	switch {
	case hasCode(err, timedOut) && s.batch > 1:
		s.batch = 1
		return true, nil
	case isBadData(err) && s.batch > 1:
		s.batch /= 2
		return true, nil
	case errors.Is(err, errNoTurn):
		return false, nil
	}
	s.batch = min(2*s.batch, fullBatch, max(int(time.Duration(s.batch)*turnTime/time.Since(began)), smallBatch))
	if errors.Is(err, errNothingToDo) {
		s.batch = fullBatch
		return false, nil
	}
	return err == nil, err
}

const timedOut = "57014"

func hasCode(err error, code string) bool {
	var failure *pgconn.PgError
	return errors.As(err, &failure) && failure.Code == code
}

var (
	errNoTurn      = errors.New("another has the turn")
	errNothingToDo = errors.New("nothing to do")
)

func (in *ingester) runStage(ctx context.Context, tx pgx.Tx, s *stage) error {
	var hasTurn bool
	if err := tx.QueryRow(ctx, "SELECT rules.take_turn()").Scan(&hasTurn); err != nil || !hasTurn {
		return cmp.Or(err, errNoTurn)
	}
	sizes := fmt.Sprintf("SET LOCAL gpuledger.marks = %d; SET LOCAL gpuledger.batch = %d", s.batch, max(s.batch/marksPerItem, 1))
	if _, err := tx.Exec(ctx, sql("refresh_settings")+sizes); err != nil {
		return err
	}
	if err := migrations.Check(ctx, tx.Conn()); err != nil {
		return err
	}
	taken, err := in.runScript(ctx, tx, s.scripts[0])
	if err != nil || taken == 0 {
		return cmp.Or(err, errNothingToDo)
	}
	// The item is passed over in the transaction that failed on it. A second one might take another.
	isAlone := taken == 1 || s.batch == 1
	if isAlone {
		if _, err := tx.Exec(ctx, "SAVEPOINT taken"); err != nil {
			return err
		}
	}
	for _, script := range s.scripts[1:] {
		if _, err := in.runScript(ctx, tx, script); isAlone && (isBadData(err) || hasCode(err, timedOut)) {
			return in.passOver(ctx, tx, script, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (in *ingester) runScript(ctx context.Context, tx pgx.Tx, script queries.Script) (rows int64, err error) {
	began := time.Now()
	tag, err := tx.Exec(ctx, script.SQL)
	in.metrics.refresh.WithLabelValues(script.Name).Add(time.Since(began).Seconds())
	if err != nil {
		return 0, fmt.Errorf("%s: %w", script.Name, err)
	}
	return tag.RowsAffected(), nil
}

// passOver undoes all but the taking of the item, and records the failure.
func (in *ingester) passOver(ctx context.Context, tx pgx.Tx, script queries.Script, cause error) error {
	if _, err := tx.Exec(ctx, "ROLLBACK TO taken"); err != nil {
		return err
	}
	var taken string
	if err := tx.QueryRow(ctx, sql("taken")).Scan(&taken); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, fmt.Sprintf(sql("pass_over"), taken), script.Name, schema.Text(cause.Error())); err != nil {
		return err
	}
	in.metrics.failures.WithLabelValues("rule").Inc()
	in.ruleLog.Do(func() {
		in.Logger.Error("passed over data that a rule fails on; see the view refresh_failures", "error", cause)
	})
	return nil
}
