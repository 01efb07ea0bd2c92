package ingest

import (
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/gpuledger/gpuledger/schema"
)

func adaptSamples(samples schema.Samples, r row) error {
	end, _ := r["read_at"].(time.Time)
	if len(samples.AgoMS) == 0 || end.IsZero() {
		return errors.New("the samples have no time")
	}
	offsets := make([]int32, len(samples.AgoMS))
	for i, ago := range samples.AgoMS {
		offsets[i] = samples.AgoMS[0] - ago
	}
	r["offset_ms"] = offsets
	r["during"] = pgtype.Range[time.Time]{
		Lower: end.Add(-time.Duration(samples.AgoMS[0]) * time.Millisecond), Upper: end,
		LowerType: pgtype.Inclusive, UpperType: pgtype.Inclusive, Valid: true,
	}
	return nil
}
