package ingest

import (
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/gpuledger/gpuledger/schema"
)

// Where a collector's facts go.
func init() {
	register[schema.Topology](nil,
		table{name: "ledger.topology", key: []string{"topology_key"}}, table{name: "ledger.topology_reading"}, marks)
	register[schema.Agent](nil, table{name: "ledger.agent", key: []string{"topology_key", "node_id"}}, marks)
	register[schema.Process](nil, table{name: "ledger.process", key: []string{"process_key"}, order: byReading}, marks)
	register[schema.Heartbeat](nil, table{name: "ledger.run", key: []string{"host_key", "run_id"}, order: byReading}, marks)
	register[schema.Failure](nil, table{name: "ledger.failure", key: []string{"host_key", "run_id", "source", "since_ns"}, order: byReading[2:]}, marks)
	register[schema.ErrorCounts](nil, table{name: "ledger.error_counts"})
	register(adaptSamples, table{name: "ledger.samples"}, marks)
}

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
