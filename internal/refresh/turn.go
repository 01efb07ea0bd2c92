package refresh

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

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

// A turn is one transaction, in which a worker takes a batch off a stage's queue and derives it.
type turn struct {
	taken  int
	lasted time.Duration // without the wait for it
	err    error
}

func (r *Refresher) takeTurn(ctx context.Context, s *stage) (t turn) {
	t.err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if hasTurn, err := s.begin(ctx, tx); !hasTurn || err != nil {
			return err
		}
		began := time.Now()
		defer func() { t.lasted = time.Since(began) }()

		taken, err := r.run(ctx, tx, s.Take)
		if err != nil || taken == 0 {
			return err
		}
		t.taken = int(taken)
		return r.derive(ctx, tx, s, taken == 1)
	})
	return t
}

// begin waits for the turn, and makes sure that no migration has changed the rules meanwhile.
func (s *stage) begin(ctx context.Context, tx pgx.Tx) (hasTurn bool, err error) {
	err = tx.QueryRow(ctx, "SELECT rules.wait_for_turn($1)", s.IsShared).Scan(&hasTurn)
	if err != nil || !hasTurn {
		return false, err
	}

	if _, err := tx.Exec(ctx, fmt.Sprintf(settingsSQL, s.batch, s.items())); err != nil {
		return false, err
	}
	return true, migrations.Check(ctx, tx.Conn())
}

// derive runs the steps. An item that fails alone is skipped, so that it holds up nothing else.
func (r *Refresher) derive(ctx context.Context, tx pgx.Tx, s *stage, isAlone bool) error {
	// An item is skipped in the transaction that failed on it. A second one might take another.
	if isAlone {
		if _, err := tx.Exec(ctx, "SAVEPOINT taken"); err != nil {
			return err
		}
	}

	for _, script := range s.Steps {
		isNeeded, err := hasRows(ctx, tx, s.needs[script.Name])
		if isNeeded {
			_, err = r.run(ctx, tx, script)
		}
		if failed := (turn{err: err}); isAlone && (failed.metBadData() || failed.tookTooLong()) {
			return r.skip(ctx, tx, s, script, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hasRows reports whether any of the tables has a row. It is true if none is named.
func hasRows(ctx context.Context, tx pgx.Tx, tables []string) (found bool, err error) {
	if len(tables) == 0 {
		return true, nil
	}
	query := "SELECT EXISTS (TABLE " + strings.Join(tables, ") OR EXISTS (TABLE ") + ")"
	err = tx.QueryRow(ctx, query).Scan(&found)
	return found, err
}

func (r *Refresher) run(ctx context.Context, tx pgx.Tx, script queries.Script) (rows int64, err error) {
	began := time.Now()
	tag, err := tx.Exec(ctx, script.SQL)
	r.config.Seconds.WithLabelValues(script.Name).Add(time.Since(began).Seconds())
	if err != nil {
		return 0, fmt.Errorf("%s: %w", script.Name, err)
	}
	return tag.RowsAffected(), nil
}

// skip undoes all but the taking of the item, and records the failure.
func (r *Refresher) skip(ctx context.Context, tx pgx.Tx, s *stage, script queries.Script, cause error) error {
	if _, err := tx.Exec(ctx, "ROLLBACK TO taken"); err != nil {
		return err
	}

	_, err := tx.Exec(ctx, fmt.Sprintf(skipSQL, s.Taken), script.Name, s.Name, schema.Text(cause.Error()))
	if err != nil {
		return err
	}

	r.config.Skipped.Inc()
	r.skipLog.Do(func() {
		r.config.Logger.Error("skipped data that a rule fails on; see the view refresh_failures", "error", cause)
	})
	return nil
}
