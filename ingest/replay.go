package ingest

import (
	"context"
	"errors"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// Replay tries again the quarantined messages whose keys start with prefix, as after
// an upgrade. One that is stored leaves the quarantine; one that is not gets its new reason.
func Replay(ctx context.Context, config Config, prefix string) (stored, refused int, err error) {
	in, err := open(ctx, config)
	if err != nil {
		return 0, 0, err
	}
	defer in.close()

	var key uuid.UUID
	for {
		var raw rawMessage
		next := in.pool.QueryRow(ctx, sql("quarantined"), key, prefix)
		err := next.Scan(&key, &raw.receivedAt, &raw.subject, &raw.payload)
		if errors.Is(err, pgx.ErrNoRows) {
			return stored, refused, nil
		}
		if err != nil {
			return stored, refused, err
		}

		m, fault := in.decode(ctx, raw)
		if fault == nil {
			fault = in.store(ctx, []*message{m})
			if fault != nil && !isBadData(fault) {
				return stored, refused, fault
			}
		}

		if fault != nil {
			refused++
			err = in.quarantine(ctx, raw, fault)
		} else {
			stored++
			_, err = in.pool.Exec(ctx, "DELETE FROM ledger.quarantine WHERE message_key = $1", key)
		}
		if err != nil {
			return stored, refused, err
		}
	}
}
