package ingest_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

var orders = flag.Uint64("orders", 2, "how many seeded orders to try")

// contents is every row of every view, less the times of arrival, the pipeline's own state, and the history of
// findings, which tells in what order things became known.
func contents(s *stacktest.Stack) map[string][]string {
	all := map[string][]string{}
	const views = `SELECT viewname FROM pg_views
		WHERE schemaname = 'public' AND viewname NOT IN ('pipeline_health', 'finding_history')`
	for _, view := range s.Rows(views) {
		all[view] = s.Rows("SELECT (to_jsonb(v.*) - '{received_at,lag,first_seen_at}'::text[])::text FROM " + pgx.Identifier{view}.Sanitize() + " v ORDER BY 1")
	}
	return all
}

// On a slow machine the hosts would fall silent in one stack before the other.
const neverSilent = "CREATE OR REPLACE FUNCTION rules.is_silent(heard_at timestamptz) RETURNS boolean RETURN heard_at < now() - interval '1 hour'"

func TestOrderAndRepeatsMakeNoDifference(t *testing.T) {
	messages, inOrder := stacktest.Story(t, time.Now()), stacktest.New(t)
	inOrder.Exec(neverSilent)
	inOrder.Publish(messages...)
	inOrder.Wait()
	inOrder.Expect(`SELECT (SELECT count(*) FROM jobs), (SELECT count(*) FROM kernel_launches), (SELECT count(*) FROM quarantine),
		(SELECT count(*) > 100 FROM gpu_samples), (SELECT count(*) > 0 FROM job_findings), (SELECT count(*) > 0 FROM job_usage)`, "5|6|0|t|t|t")

	jumble := func(t *testing.T, seed uint64) {
		s, random := stacktest.Idle(t), rand.New(rand.NewPCG(seed, 0))
		s.Exec(neverSilent)
		for range 3 { // in so short a time the broker also hands many a message to a second ingester
			s.Ingest(ingest.Config{RedeliverAfter: 20 * time.Millisecond})
		}
		jumbled := slices.Concat(messages, messages)
		random.Shuffle(len(jumbled), func(i, j int) { jumbled[i], jumbled[j] = jumbled[j], jumbled[i] })
		for part := range slices.Chunk(jumbled, len(jumbled)/6) {
			for _, m := range part {
				s.Publish(slices.Repeat([]simulate.Message{m}, 1+random.IntN(2))...)
			}
			s.Wait() // so that the views are also derived from a part of the story
		}
		want := contents(inOrder)
		for view, got := range contents(s) {
			if !slices.Equal(got, want[view]) {
				extra := slices.DeleteFunc(slices.Clone(got), func(row string) bool { return slices.Contains(want[view], row) })
				lacking := slices.DeleteFunc(slices.Clone(want[view]), func(row string) bool { return slices.Contains(got, row) })
				t.Errorf("%s has %d rows for %d\n  extra: %.900s\nlacking: %.900s", view, len(got), len(want[view]), fmt.Sprint(extra), fmt.Sprint(lacking))
			}
		}
		s.Expect("SELECT sum(missing_messages) FROM collector_runs", "NULL")
	}
	for seed := range *orders {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { jumble(t, seed) })
	}
}

func TestARuleThatFailsOnOneItemHoldsUpNoOther(t *testing.T) {
	s := stacktest.Idle(t)
	s.Exec(`CREATE FUNCTION ledger.fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'simulated' USING ERRCODE = TG_ARGV[0]; END $$;
		CREATE TRIGGER fail BEFORE INSERT ON cache.job FOR EACH ROW WHEN (NEW.job_id = '3') EXECUTE FUNCTION ledger.fail('numeric_value_out_of_range');
		CREATE TRIGGER fail BEFORE INSERT ON cache.job_finding FOR EACH ROW WHEN (NEW.evidence LIKE '%slow%') EXECUTE FUNCTION ledger.fail('query_canceled');
		CREATE TRIGGER fail BEFORE INSERT ON cache.hour FOR EACH ROW WHEN (NEW.model LIKE '%MI300X%') EXECUTE FUNCTION ledger.fail('division_by_zero')`)
	s.Ingest(ingest.Config{})
	good, bad := s.Host("good", simulate.MI210), s.Host("bad", simulate.MI300X)
	for i, devices := range []string{"", "slow", "", ""} {
		good.Start(simulate.Process{Job: fmt.Sprint(1 + i), Granted: []int{i}, Accessible: []int{i}, Env: simulate.Env{"HIP_VISIBLE_DEVICES": devices}})
	}
	for _, h := range []*simulate.Host{bad, good} {
		h.Replay(simulate.Run{From: h.Epoch.Add(-2 * time.Minute), To: h.Epoch.Add(-time.Minute)})
	}
	s.Collect(bad, good)
	s.Expect("SELECT job_id FROM jobs ORDER BY 1", "1", "2", "4")
	s.Expect("SELECT job_id FROM job_findings WHERE code = 'NO_GPU_VISIBLE' ORDER BY 1", "1", "4")
	s.Expect("SELECT DISTINCT model LIKE '%MI210%' FROM capacity_hourly", "t")
	s.Expect("SELECT host, state FROM hosts ORDER BY 1", "bad|reporting", "good|reporting")
	s.Expect(`SELECT substring(error FROM 'SQLSTATE (\w+)'), last_item ?| '{process_key,job_key,host_key}' FROM refresh_failures ORDER BY 1`, "22003|t", "22012|t", "57014|t")
}

func TestABootWhoseClockWasAheadIsNotTheLatest(t *testing.T) {
	s := stacktest.New(t)
	ahead := simulate.NewHost(t.TempDir(), "gpu1", simulate.MI210, time.Now().AddDate(1, 0, 0))
	simulate.Report(ahead, schema.Facts, ahead.Epoch, schema.Heartbeat{Version: "before the reboot"})
	s.Publish(ahead.Outbox...)
	rebooted := s.Host("gpu1", simulate.MI210)
	simulate.Report(rebooted, schema.Facts, rebooted.Epoch, schema.Heartbeat{Version: "after it"})
	s.Publish(rebooted.Outbox...)
	s.Wait()
	s.Expect("SELECT version FROM hosts", "after it")
}

// A heartbeat's refresh can find a topology in the ledger whose own marks are not yet taken.
func TestHoursWaitForTheirTopologysCards(t *testing.T) {
	s := stacktest.New(t)
	s.Exec(`CREATE FUNCTION ledger.hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER hold BEFORE INSERT ON cache.mark FOR EACH ROW WHEN (NEW.kind IN ('topology', 'agent')) EXECUTE FUNCTION ledger.hold()`)
	h := s.Host("gpu1", simulate.MI210)
	h.Replay(simulate.Run{From: h.Epoch.Add(-time.Hour), To: h.Epoch})
	s.Publish(h.Outbox...)
	s.Wait()
	s.Exec("DROP TRIGGER hold ON cache.mark; INSERT INTO cache.mark (kind, host_key, topology_key) SELECT 'agent', host_key, topology_key FROM ledger.topology")
	s.Wait()
	s.Expect("SELECT round(sum(present_hours)) FROM capacity_hourly", "8")
}
