package ingest

import (
	"context"
	"time"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/schema"
)

// storedOn is the partition that a lane's detail goes to: today's, or the one that is never dropped.
// Postgres reads the word, so the clock that made the partitions also chooses among them.
func storedOn(lane schema.Lane) string {
	if lane == schema.Import {
		return "infinity"
	}
	return "today"
}

// ledgerDays is the least time for which a message that comes again is known.
const ledgerDays = 90

func (in *ingester) keepHouse(ctx context.Context) {
	log := outage.Log{Logger: in.Logger, Activity: "make and drop partitions"}
	for outage.Sleep(ctx, 10*time.Minute) {
		_ = log.Retry(ctx, func() error { return in.metrics.count("housekeeping", in.keepDays(ctx)) }) // fails only when ctx ends
	}
}

func (in *ingester) keepDays(ctx context.Context) error {
	for name, days := range map[string]int{"ledger.launches": in.LaunchDays, "ledger.samples": in.SampleDays} {
		if _, err := in.pool.Exec(ctx, "SELECT ledger.keep_days($1::text::regclass, $2)", name, days); err != nil {
			return err
		}
	}
	_, err := in.pool.Exec(ctx, sql("forget_runs"), max(ledgerDays, in.LaunchDays, in.SampleDays))
	return err
}
