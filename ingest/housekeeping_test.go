package ingest_test

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/migrations"
	"github.com/gpuledger/gpuledger/schema"
)

// partitions gives, for each table, the first and last day that has a partition, counted from today, and their number.
const partitions = `SELECT inhparent::regclass, min(day - current_date), max(day - current_date), count(day)
	FROM pg_inherits JOIN pg_class ON oid = inhrelid, LATERAL (SELECT substring(relname FROM '_(\d{8})$')::date AS day) named
	WHERE relkind = 'r' AND relnamespace = 'ledger'::regnamespace GROUP BY 1 ORDER BY inhparent::regclass::text`

// age makes it as if all detail had arrived so many days ago.
func age(s *stacktest.Stack, days string) {
	for _, table := range []string{"ledger.launches", "ledger.samples"} {
		s.Exec(strings.NewReplacer("TABLE_", table, "DAYS", days).Replace(`DO $$ DECLARE child text := 'TABLE_' || to_char(current_date - DAYS, '_YYYYMMDD'); BEGIN
			EXECUTE format('CREATE TABLE %s PARTITION OF TABLE_ FOR VALUES IN (%L); ALTER TABLE %1$s OWNER TO gpuledger_owner', child, current_date - DAYS);
			UPDATE TABLE_ SET stored_on = current_date - DAYS WHERE isfinite(stored_on);
		END $$`))
	}
}

// keepHouse starts an ingester, and returns when it stores, which it does only after its housekeeping.
func keepHouse(s *stacktest.Stack, config ingest.Config) (stop func()) {
	stop = s.Ingest(config)
	s.Publish(simulate.Message{Subject: "gpuledger.v1.facts.c.h.junk"})
	s.Wait()
	return stop
}

// awayFromMidnight keeps the date the same throughout a test.
func awayFromMidnight() {
	if left := time.Until(time.Now().Truncate(24 * time.Hour).Add(24 * time.Hour)); left < time.Minute {
		time.Sleep(left)
	}
}

func TestPartitionsAreMadeAheadAndDroppedByManyAtOnce(t *testing.T) {
	awayFromMidnight()
	s := stacktest.Idle(t)
	age(s, "3")
	age(s, "4")
	var ingesters errgroup.Group
	for range 4 {
		db := s.Connect(local.Ingester)
		ingesters.Go(func() error {
			_, err := db.Exec(t.Context(), "SELECT ledger.keep_days('ledger.launches', 3)")
			return err
		})
	}
	s.Must(ingesters.Wait())
	s.Expect(partitions, "ledger.launches|-3|7|10", "ledger.samples|-4|-3|2")

	// A long query puts off the dropping, but not the making.
	query, err := s.Admin.Begin(t.Context())
	s.Must(err)
	_, err = query.Exec(t.Context(), "SELECT FROM ledger.samples")
	s.Must(err)
	s.Ingest(ingest.Config{LaunchDays: 2, SampleDays: 2})()
	s.Must(query.Rollback(t.Context()))
	s.Expect(partitions, "ledger.launches|-1|7|9", "ledger.samples|-4|7|11")

	err = ingest.Run(t.Context(), s.NATS, ingest.Config{DatabaseURL: s.URL(local.Ingester), LaunchDays: -1})
	if err == nil || !strings.Contains(err.Error(), "at least one day") {
		t.Errorf("a negative retention gave %v", err)
	}
}

func TestNewPartitionsGatherNoStatisticsOfTheirArrays(t *testing.T) {
	s := stacktest.Idle(t)
	s.Exec("SELECT ledger.keep_days('ledger.launches', 3), ledger.keep_days('ledger.samples', 3)")
	s.Expect(`SELECT DISTINCT parent.relname, ARRAY(
			SELECT attname::text FROM pg_attribute
			WHERE attrelid = inhrelid AND attnum > 0 AND attstattarget = 0 ORDER BY attnum)
		FROM pg_inherits JOIN pg_class parent ON parent.oid = inhparent
		WHERE parent.relname IN ('launches', 'samples') ORDER BY 1`,
		"launches|{shapes}", "samples|{cards,nodes,processes,sensors}")
}

func TestRetentionDropsOnlyDetail(t *testing.T) {
	s := stacktest.Idle(t)
	stop := s.Ingest(ingest.Config{})
	// The story is itself late: it comes long after its detail would have been dropped.
	s.Publish(stacktest.Story(t, time.Now().AddDate(0, 0, -100))...)
	h := simulate.NewHost(t.TempDir(), "traced", simulate.MI210, time.Now())
	s.Publish(process(h, "6"))
	s.Wait()
	s.Publish(report(h, schema.Import, schema.Launches{
		ProcessID: processID("6"), Shapes: []schema.Shape{{}}, Shape: []int16{0}, StartNS: []int64{0}, DurationNS: []int64{1},
	}))
	s.Wait()
	const detail = "SELECT (SELECT count(*) FROM kernel_launches), EXISTS (SELECT FROM gpu_samples)"
	const kept = `SELECT v::text FROM job_usage v UNION ALL SELECT v::text FROM usage_daily v UNION ALL SELECT v::text FROM job_kernels v
		UNION ALL SELECT v::text FROM jobs v UNION ALL SELECT v::text FROM job_findings v UNION ALL SELECT v::text FROM collector_runs v
		UNION ALL SELECT ROW(hour, model, busy_hours)::text FROM capacity_hourly WHERE busy_hours > 0 ORDER BY 1`
	s.Expect(detail, "7|t")
	s.Expect("SELECT count(*) FROM job_usage WHERE busy_hours > 0", "3")
	before := s.Rows(kept)
	stop()

	age(s, "20")
	keepHouse(s, ingest.Config{})()
	s.Expect(detail, "1|t")
	keepHouse(s, ingest.Config{SampleDays: 10})
	s.Expect(detail, "1|f")
	s.Expect(kept, before...)

	// An upgrade derives everything again, now without the samples.
	s.Exec("UPDATE ledger.rules_version SET hash = 'older'")
	s.Must(migrations.Apply(t.Context(), s.URL(local.Owner)))
	s.Wait()
	s.Expect(kept, before...)
}

func TestTheLedgerStaysBounded(t *testing.T) {
	s := stacktest.Idle(t)
	stop := s.Ingest(ingest.Config{})
	for _, name := range []string{"gone", "quiet in one lane", "imported"} {
		h := simulate.NewHost(t.TempDir(), name, simulate.MI210, time.Now())
		for range 20 {
			simulate.Report(h, map[bool]schema.Lane{false: schema.Facts, true: schema.Import}[name == "imported"], h.Epoch, schema.Kernel{Name: "gemm"})
		}
		simulate.Report(h, schema.Detail, h.Epoch, schema.Kernel{Name: "gemm"})
		s.Must(h.Publish(t.Context(), s.NATS))
	}
	s.Wait()
	stop()
	s.Exec("UPDATE ledger.delivery d SET last_on = last_on - 100 FROM ledger.host h WHERE h.host_key = d.host_key AND (host, lane) <> ('quiet in one lane', 'facts')")
	keepHouse(s, ingest.Config{})
	var ledger string
	s.Must(s.Admin.QueryRow(t.Context(), `SELECT string_agg(concat_ws(' ', host, lane, landed), '; ' ORDER BY host, lane)
		FROM ledger.delivery JOIN ledger.host USING (host_key)`).Scan(&ledger))
	if ledger != "imported import {[1,21)}; quiet in one lane detail {[1,2)}; quiet in one lane facts {[1,21)}" {
		t.Error(ledger)
	}
}
