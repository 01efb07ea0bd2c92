package ingest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
	"github.com/gpuledger/gpuledger/migrations"
	"github.com/gpuledger/gpuledger/schema"
)

// groupRows bounds the rows that are held at once, since a row takes far more memory than its bytes on the wire.
const groupRows = 1 << 14

// land stores each message or quarantines it. After an error it is safe to call again.
func (in *ingester) land(ctx context.Context, delivered []rawMessage) error {
	var group []*message
	rows, late := 0, 0
	defer func() { in.refresh.Landed(2*late > len(delivered)) }()

	for _, raw := range delivered {
		m, fault := in.decode(ctx, raw)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if fault != nil {
			if err := in.quarantine(ctx, raw, fault); err != nil {
				return err
			}
			continue
		}

		if m.isLate() {
			late++
		}
		group = append(group, m)
		rows += len(m.rows)
		if rows >= groupRows {
			if err := in.storeOrQuarantine(ctx, inLockOrder(group)); err != nil {
				return err
			}
			group, rows = nil, 0
		}
	}
	return in.storeOrQuarantine(ctx, inLockOrder(group))
}

// inLockOrder makes every ingester lock the ledger's rows in the same order, so none waits for another in a circle.
func inLockOrder(messages []*message) []*message {
	slices.SortStableFunc(messages, func(a, b *message) int {
		byHost := bytes.Compare(a.hostKey[:], b.hostKey[:])
		byRun := bytes.Compare(a.batch.RunID[:], b.batch.RunID[:])
		return cmp.Or(byHost, byRun)
	})
	return messages
}

// storeOrQuarantine divides a group that Postgres refuses or takes too long over, until it has the message at fault.
func (in *ingester) storeOrQuarantine(ctx context.Context, messages []*message) error {
	if len(messages) == 0 {
		return nil
	}
	err := in.store(ctx, messages)
	if errors.Is(err, errTooSlow) && len(messages) == 1 {
		err = in.store(ctx, messages) // the connection may have been at fault, and this is another
	}
	if !isBadData(err) {
		return err
	}
	if len(messages) == 1 {
		return in.quarantine(ctx, messages[0].rawMessage, err)
	}

	size := (len(messages) + 1) / 2
	if errors.Is(err, errTooSlow) {
		size = 1 // each halving would take as long again
	}
	for part := range slices.Chunk(messages, size) {
		if err := in.storeOrQuarantine(ctx, part); err != nil {
			return err
		}
	}
	return nil
}

// storeTimeout gives up on a connection that has gone dead without a word.
const storeTimeout = 2 * time.Minute

// workLimit is the time that a message may take to decode, and a group's rows to write. The largest take a second.
// A wait for a lock fails sooner, and is not held against the messages.
const workLimit = 20 * time.Second

var errTooSlow = errors.New("it takes too long")

// store enters messages in the ledger and writes the rows of the new ones, in one transaction.
func (in *ingester) store(ctx context.Context, messages []*message) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()

	var fresh []*message
	err := pgx.BeginFunc(ctx, in.pool, func(tx pgx.Tx) (err error) {
		// After an upgrade this ingester would leave the new columns empty.
		if err := migrations.Check(ctx, tx.Conn()); err != nil {
			return err
		}
		fresh, err = claim(ctx, tx, messages)
		if err != nil {
			return err
		}
		return in.write(ctx, tx, fresh)
	})
	if err != nil {
		return err
	}

	for _, m := range fresh {
		if m.followsGap {
			in.gaps.note(m)
		}
	}
	in.metrics.messages.WithLabelValues("stored").Add(float64(len(fresh)))
	in.metrics.messages.WithLabelValues("duplicate").Add(float64(len(messages) - len(fresh)))
	return nil
}

// claim enters the messages in the ledger, and returns those that were not there before.
func claim(ctx context.Context, tx pgx.Tx, messages []*message) (fresh []*message, err error) {
	var claims pgx.Batch
	text := sql("claim")
	for _, m := range messages {
		lane := string(m.from.Lane)
		query := claims.Queue(text, m.hostKey, m.from.Cluster, m.from.Host, m.batch.RunID, lane, m.batch.Seq)
		query.Query(func(rows pgx.Rows) error {
			_, err := pgx.ForEachRow(rows, []any{&m.followsGap}, func() error {
				fresh = append(fresh, m)
				return nil
			})
			return err
		})
	}
	err = tx.SendBatch(ctx, &claims).Close()
	return fresh, err
}

// write stores the messages' rows within the time that a group may take.
func (in *ingester) write(ctx context.Context, tx pgx.Tx, messages []*message) error {
	// The clock that made the partitions also chooses among them.
	const begin = "SELECT current_date FROM set_config('lock_timeout', $1, true)"
	var today pgtype.Date
	if err := tx.QueryRow(ctx, begin, fmt.Sprint(in.workLimit.Milliseconds()/4)).Scan(&today); err != nil {
		return err
	}

	var rows []placedRow
	for _, m := range messages {
		m.storedOn = storedOn(m.from.Lane, today)
		for _, t := range kinds[m.from.Kind].tables {
			for _, r := range m.rows {
				rows = append(rows, placedRow{in.statements[t.name], r})
			}
		}
	}

	writing, cancel := context.WithTimeoutCause(ctx, in.workLimit, errTooSlow)
	defer cancel()
	err := writeRows(writing, tx.Conn(), rows)
	if err != nil && errors.Is(context.Cause(writing), errTooSlow) {
		return fmt.Errorf("%w to store: over %s", errTooSlow, in.workLimit)
	}
	return err
}

func (in *ingester) quarantine(ctx context.Context, raw rawMessage, reason error) error {
	subject, words := schema.Text(raw.subject), schema.Text(reason.Error())
	payload := append([]byte{}, raw.payload...) // nil would be stored as NULL
	if _, err := in.pool.Exec(ctx, sql("quarantine"), raw.receivedAt, subject, words, payload); err != nil {
		return err
	}

	in.metrics.messages.WithLabelValues("quarantined").Inc()
	in.quarantineLog.Do(func() {
		in.Logger.Warn("quarantined a message; `gpuledger quarantine list` has them all",
			"subject", raw.subject, "reason", reason)
	})
	return nil
}

// isBadData tells an error that the same data would cause again from one that may pass.
func isBadData(err error) bool {
	_, isUnfit := errors.AsType[unfitValueError](err)
	return isUnfit || errors.Is(err, errTooSlow) || pgerror.IsBadData(err)
}
