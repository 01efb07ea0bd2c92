package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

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
	if err := retry(func() error { return in.countTries(ctx, messageKey, &tries) }); err != nil {
		return err
	}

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

func (in *ingester) countTries(ctx context.Context, messageKey uuid.UUID, tries *int) error {
	ctx, cancel := context.WithTimeout(ctx, noteLimit)
	defer cancel()
	const query = "SELECT coalesce(max(tries), 0) FROM ledger.attempt WHERE message_key = $1"
	return in.pool.QueryRow(ctx, query, messageKey).Scan(tries)
}

func (in *ingester) noteTries(ctx context.Context, messageKey uuid.UUID, tries int) error {
	ctx, cancel := context.WithTimeout(ctx, noteLimit)
	defer cancel()
	_, err := in.pool.Exec(ctx, sql("note_tries"), messageKey, tries)
	return err
}
