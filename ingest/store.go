package ingest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gpuledger/gpuledger/migrations"
	"github.com/gpuledger/gpuledger/schema"
)

// groupRows bounds the rows that are held at once, since a row takes far more memory than its bytes on the wire.
const groupRows = 1 << 14

// land stores each parcel or quarantines it. After an error it is safe to call again.
func (in *ingester) land(ctx context.Context, parcels []parcel) error {
	for len(parcels) > 0 {
		var messages []*message
		for rows := 0; len(parcels) > 0 && rows < groupRows; parcels = parcels[1:] {
			if m, fault := parcels[0].open(); fault == nil {
				messages, rows = append(messages, m), rows+len(m.rows)
			} else if err := in.quarantine(ctx, parcels[0], fault); err != nil {
				return err
			}
		}
		// Every ingester locks the ledger's rows in the same order, so none waits for another in a circle.
		slices.SortStableFunc(messages, func(a, b *message) int {
			return cmp.Or(bytes.Compare(a.hostKey[:], b.hostKey[:]), bytes.Compare(a.batch.RunID[:], b.batch.RunID[:]))
		})
		if err := in.storeOrQuarantine(ctx, messages); err != nil {
			return err
		}
	}
	return nil
}

// storeOrQuarantine halves a group that Postgres refuses, until it has the message at fault.
func (in *ingester) storeOrQuarantine(ctx context.Context, messages []*message) error {
	switch err := in.store(ctx, messages); {
	case !isBadData(err):
		return err
	case len(messages) == 1:
		return in.quarantine(ctx, messages[0].parcel, err)
	}
	if err := in.storeOrQuarantine(ctx, messages[:len(messages)/2]); err != nil {
		return err
	}
	return in.storeOrQuarantine(ctx, messages[len(messages)/2:])
}

// storeTimeout gives up on a connection that has gone dead without a word.
const storeTimeout = 2 * time.Minute

// store enters messages in the ledger and writes the rows of the new ones, in one transaction.
func (in *ingester) store(ctx context.Context, messages []*message) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	var fresh []*message
	err := pgx.BeginFunc(ctx, in.pool, func(tx pgx.Tx) error {
		// After an upgrade this ingester would leave the new columns empty.
		if err := migrations.Check(ctx, tx.Conn()); err != nil {
			return err
		}
		var claims, rows pgx.Batch
		claim := sql("claim")
		for _, m := range messages {
			claims.Queue(claim, m.hostKey, m.from.Cluster, m.from.Host, m.batch.RunID, string(m.from.Lane), m.batch.Seq).
				Exec(func(tag pgconn.CommandTag) error {
					if tag.RowsAffected() > 0 {
						fresh = append(fresh, m)
					}
					return nil
				})
		}
		if err := tx.SendBatch(ctx, &claims).Close(); err != nil {
			return err
		}
		for _, m := range fresh {
			for _, t := range kinds[m.from.Kind].tables {
				for _, r := range m.rows {
					in.statements[t.name].queue(&rows, r)
				}
			}
		}
		return tx.SendBatch(ctx, &rows).Close()
	})
	if err != nil {
		return err
	}
	in.metrics.messages.WithLabelValues("stored").Add(float64(len(fresh)))
	in.metrics.messages.WithLabelValues("duplicate").Add(float64(len(messages) - len(fresh)))
	return nil
}

func (in *ingester) quarantine(ctx context.Context, p parcel, reason error) error {
	_, err := in.pool.Exec(ctx, sql("quarantine"), p.receivedAt, schema.Text(p.subject), schema.Text(reason.Error()), append([]byte{}, p.payload...))
	if err == nil {
		in.metrics.messages.WithLabelValues("quarantined").Inc()
		in.quarantineLog.Do(func() {
			in.Logger.Warn("quarantined a message; `gpuledger quarantine list` has them all", "subject", p.subject, "reason", reason)
		})
	}
	return err
}

// isBadData tells an error that the same data would cause again from one that may pass.
func isBadData(err error) bool {
	var failure *pgconn.PgError
	if !errors.As(err, &failure) {
		// pgx itself refuses a value that does not fit its column, as it builds the batch.
		var unsent pgx.ErrPreprocessingBatch
		return errors.As(err, &unsent) && strings.Contains(unsent.Error(), "(build)")
	}
	if failure.Code == "23514" && failure.ConstraintName == "" {
		return false // a partition is missing, which keepHouse mends
	}
	// The classes of cardinality violations, data exceptions, broken constraints, exceeded limits and RAISE.
	return slices.ContainsFunc([]string{"21", "22", "23", "54", "P0"}, func(class string) bool { return strings.HasPrefix(failure.Code, class) })
}
