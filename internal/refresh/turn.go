package refresh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
	"github.com/gpuledger/gpuledger/migrations"
	"github.com/gpuledger/gpuledger/queries"
	"github.com/gpuledger/gpuledger/schema"

	_ "embed" // for the statements
)

var (
	//go:embed settings.sql
	settingsSQL string
	//go:embed skip.sql
	skipSQL string
)

// A stage takes as many marks as it can do in a turn's time, within these bounds, or a twentieth as many jobs or hosts.
const (
	turnTime     = time.Second
	smallBatch   = 400
	fullBatch    = 2000
	marksPerItem = 20
)

var (
	errNoTurn      = errors.New("another has the turn")
	errNothingToDo = errors.New("nothing to do")
)

// advance runs one turn of a stage. If its SQL fails on some data or takes too long, the batch shrinks
// until that data is alone. It is then skipped, so that it holds up nothing else.
func (w *Worker) advance(ctx context.Context, s *stage) (worked bool, err error) {
	began := time.Now()
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return w.turn(ctx, tx, s) })

	switch {
	case errors.Is(err, errNoTurn):
		return false, nil
	case errors.Is(err, errNothingToDo):
		s.batch = fullBatch
		return false, nil
	case s.batch > 1 && pgerror.HasCode(err, pgerror.QueryCanceled):
		s.batch = 1
		return true, nil
	case s.batch > 1 && pgerror.IsBadData(err):
		s.batch /= 2
		return true, nil
	}

	s.batch = nextBatch(s.batch, time.Since(began))
	return err == nil, err
}

// nextBatch sizes a batch by how long the last one took. It at most doubles, since bad data may be near.
func nextBatch(last int, took time.Duration) int {
	fitsTurn := int(float64(last) * turnTime.Seconds() / took.Seconds())
	wanted := max(fitsTurn, smallBatch)
	return min(wanted, 2*last, fullBatch)
}

func (w *Worker) turn(ctx context.Context, tx pgx.Tx, s *stage) error {
	if err := begin(ctx, tx, s.batch); err != nil {
		return err
	}

	taken, err := w.run(ctx, tx, s.Take)
	if err != nil || taken == 0 {
		return cmp.Or(err, errNothingToDo)
	}

	// An item is skipped in the transaction that failed on it. A second one might take another.
	isAlone := taken == 1
	if isAlone {
		if _, err := tx.Exec(ctx, "SAVEPOINT taken"); err != nil {
			return err
		}
	}

	for _, script := range s.Steps {
		_, err := w.run(ctx, tx, script)
		if isAlone && (pgerror.IsBadData(err) || pgerror.HasCode(err, pgerror.QueryCanceled)) {
			return w.skip(ctx, tx, s, script, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// begin takes the turn, and makes sure that no migration has changed the rules meanwhile.
func begin(ctx context.Context, tx pgx.Tx, marks int) error {
	var hasTurn bool
	err := tx.QueryRow(ctx, "SELECT rules.take_turn()").Scan(&hasTurn)
	if err != nil || !hasTurn {
		return cmp.Or(err, errNoTurn)
	}

	items := max(marks/marksPerItem, 1)
	if _, err := tx.Exec(ctx, fmt.Sprintf(settingsSQL, marks, items)); err != nil {
		return err
	}
	return migrations.Check(ctx, tx.Conn())
}

func (w *Worker) run(ctx context.Context, tx pgx.Tx, script queries.Script) (rows int64, err error) {
	began := time.Now()
	tag, err := tx.Exec(ctx, script.SQL)
	w.config.Seconds.WithLabelValues(script.Name).Add(time.Since(began).Seconds())
	if err != nil {
		return 0, fmt.Errorf("%s: %w", script.Name, err)
	}
	return tag.RowsAffected(), nil
}

// skip undoes all but the taking of the item, and records the failure.
func (w *Worker) skip(ctx context.Context, tx pgx.Tx, s *stage, script queries.Script, cause error) error {
	if _, err := tx.Exec(ctx, "ROLLBACK TO taken"); err != nil {
		return err
	}

	_, err := tx.Exec(ctx, fmt.Sprintf(skipSQL, s.Taken), script.Name, s.Name, schema.Text(cause.Error()))
	if err != nil {
		return err
	}

	w.config.Skipped.Inc()
	w.skipLog.Do(func() {
		w.config.Logger.Error("skipped data that a rule fails on; see the view refresh_failures", "error", cause)
	})
	return nil
}
