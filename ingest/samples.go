package ingest

import (
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/gpuledger/gpuledger/schema"
)

// Samples are sent with their ages at the reading, and stored with their offsets from the first.
func adaptSamples(samples schema.Samples, r row) error {
	end, _ := r["read_at"].(time.Time)
	if len(samples.AgoMS) == 0 || end.IsZero() {
		return errors.New("the samples have no time")
	}

	if samples.Sensors != nil && len(samples.Sensors) != len(samples.Cards) {
		return errors.New("the samples have sensors for other cards than their own")
	}

	offsets := make([]int32, len(samples.AgoMS))
	for i, ago := range samples.AgoMS {
		offsets[i] = samples.AgoMS[0] - ago
	}
	r["offset_ms"] = offsets

	start := end.Add(-time.Duration(samples.AgoMS[0]) * time.Millisecond)
	r["during"] = pgtype.Range[time.Time]{
		Lower: start, Upper: end,
		LowerType: pgtype.Inclusive, UpperType: pgtype.Inclusive, Valid: true,
	}
	return nil
}
