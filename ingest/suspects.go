package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
)

const (
	// A message that has been delivered more often than this may be why its ingesters never acknowledged it.
	trustedDeliveries = 2
	// It goes to the quarantine when this many ingesters have ended while they had it and no other suspect.
	deadlyTries = 3
	noteLimit   = 5 * time.Second
)

// landSuspect lands a message alone, under a note in Postgres that stays if the ingester dies.
func (in *ingester) landSuspect(ctx context.Context, raw rawMessage, log *outage.Log) error {
	in.suspects.Lock()
	defer in.suspects.Unlock()
	retry := func(step func() error) error {
		return log.Retry(ctx, func() error { return in.metrics.count("store", step()) })
	}

	messageKey := key(raw.subject, string(raw.payload))
	var tries int
	var hold pgx.Tx
	err := retry(func() (err error) {
		hold, tries, err = in.holdSuspect(ctx, messageKey)
		return err
	})
	if err != nil {
		return err
	}
	defer release(ctx, hold)

	return retry(func() error {
		if tries >= deadlyTries {
			reason := fmt.Errorf("%d ingesters died while they stored it", tries)
			if err := in.quarantine(ctx, raw, reason); err != nil {
				return err
			}
			return in.noteTries(ctx, messageKey, 0)
		}

		if err := in.noteTries(ctx, messageKey, tries+1); err != nil {
			return err
		}
		err := in.land(ctx, []rawMessage{raw})
		return errors.Join(err, in.noteTries(context.WithoutCancel(ctx), messageKey, 0))
	})
}

// holdSuspect waits until no other ingester has the message, so that any note of it is a dead one's, and counts those.
// The lock is a row that is never committed. It ends with its ingester, and is out of a reader's reach.
func (in *ingester) holdSuspect(ctx context.Context, messageKey uuid.UUID) (hold pgx.Tx, tries int, err error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if hold, err = in.pool.Begin(ctx); err != nil {
		return nil, 0, err
	}

	const count = "SELECT coalesce(max(tries), 0) FROM ledger.attempt WHERE message_key = $1"
	if _, err = hold.Exec(ctx, sql("note_tries"), key(messageKey, "held"), 1); err == nil {
		err = hold.QueryRow(ctx, count, messageKey).Scan(&tries)
	}
	if err != nil {
		release(ctx, hold)
	}
	return hold, tries, err
}

func release(ctx context.Context, hold pgx.Tx) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), noteLimit)
	defer cancel()
	_ = hold.Rollback(ctx) // if that fails, the connection is closed
}

func (in *ingester) noteTries(ctx context.Context, messageKey uuid.UUID, tries int) error {
	ctx, cancel := context.WithTimeout(ctx, noteLimit)
	defer cancel()
	_, err := in.pool.Exec(ctx, sql("note_tries"), messageKey, tries)
	return err
}
