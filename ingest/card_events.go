package ingest

import (
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/gpuledger/gpuledger/schema"
)

// A collector that has just started may tell of events from long before its reading.
func adaptCardEvent(event schema.CardEvent, r row) error {
	readAt, _ := r["read_at"].(time.Time)
	if readAt.IsZero() || event.AtNS < 0 {
		return errors.New("the event has no time")
	}

	happenedAt := readAt.Add(time.Duration(event.AtNS - r["uptime_ns"].(int64)))
	r["happened_at"] = happenedAt
	r["during"] = pgtype.Range[time.Time]{
		Lower: happenedAt, Upper: happenedAt, LowerType: pgtype.Inclusive, UpperType: pgtype.Inclusive, Valid: true,
	}
	return nil
}
