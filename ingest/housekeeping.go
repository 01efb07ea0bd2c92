package ingest

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/gpuledger/gpuledger/internal/daemon/outage"
	"github.com/gpuledger/gpuledger/migrations"
	"github.com/gpuledger/gpuledger/schema"
)

// storedOn is the partition that a lane's detail goes to: today's, or the one that is never dropped.
func storedOn(lane schema.Lane, today pgtype.Date) pgtype.Date {
	if lane == schema.Import {
		return pgtype.Date{InfinityModifier: pgtype.Infinity, Valid: true}
	}
	return today
}

// ledgerDays is the least time for which a message that comes again is known.
const ledgerDays = 90

// keepHouse does the periodic work until ctx ends.
func (in *ingester) keepHouse(ctx context.Context) {
	var tasks sync.WaitGroup
	tasks.Go(func() { in.repeat(ctx, "make and drop partitions", 10*time.Minute, in.keepDays) })
	tasks.Go(func() { in.repeat(ctx, "make the next quarter's partitions", time.Hour, in.addQuarters) })
	tasks.Go(func() { in.repeat(ctx, "note the hosts' findings", 5*time.Second, in.noteHostFindings) })
	if in.FoldDays > 0 {
		tasks.Go(func() { in.repeat(ctx, "fold old jobs' kernel totals", 5*time.Second, in.fold) })
	}
	if in.ProcessDays > 0 {
		tasks.Go(func() { in.repeat(ctx, "drop old jobs' processes", 5*time.Second, in.dropProcesses) })
	}
	if in.ReaderTimeout > 0 {
		readers := &readerWatch{in: in}
		tasks.Go(func() { in.repeat(ctx, "end readers that are over their time", readers.gap(), readers.look) })
	}
	tasks.Wait()
}

// repeat runs a task after each gap, and retries it while it fails.
func (in *ingester) repeat(ctx context.Context, activity string, gap time.Duration, task func(context.Context) error) {
	log := outage.Log{Logger: in.Logger, Activity: activity}
	try := func() error { return in.metrics.count("housekeeping", task(ctx)) }
	for outage.Sleep(ctx, gap) {
		_ = log.Retry(ctx, try) // fails only when ctx ends
	}
}

// keepDays makes the coming days' partitions, and drops what is past its retention.
func (in *ingester) keepDays(ctx context.Context) error {
	retention := map[string]int{"ledger.launches": in.LaunchDays, "ledger.samples": in.SampleDays}
	for table, days := range retention {
		if _, err := in.pool.Exec(ctx, "SELECT ledger.keep_days($1::text::regclass, $2)", table, days); err != nil {
			return err
		}
	}

	_, err := in.pool.Exec(ctx, sql("forget_runs"), max(ledgerDays, in.LaunchDays, in.SampleDays))
	return err
}

// addQuarters makes the partitions of the hourly tables, which are kept for good.
func (in *ingester) addQuarters(ctx context.Context) error {
	for _, table := range []string{"cache.hour", "cache.card_hour"} {
		if _, err := in.pool.Exec(ctx, "SELECT ledger.add_quarters($1::text::regclass)", table); err != nil {
			return err
		}
	}
	return nil
}

// noteHostFindings keeps finding_history. It then rests, so that in a fleet of any size it takes little of a core.
func (in *ingester) noteHostFindings(ctx context.Context) error {
	const restsLongerBy = 100
	began := time.Now()
	err := pgx.BeginFunc(ctx, in.pool, func(tx pgx.Tx) error {
		if err := migrations.Check(ctx, tx.Conn()); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, "SELECT rules.note_host_findings()")
		return err
	})
	if err == nil {
		outage.Sleep(ctx, min(restsLongerBy*time.Since(began), time.Minute))
	}
	return err
}
