package refresh_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// number runs a query on the private tables.
func number(s *stacktest.Stack, query string) (n int) {
	s.Helper()
	s.Must(s.Admin.QueryRow(s.Context(), query).Scan(&n))
	return n
}

func TestLikeHostsShareADerivationUnlessItNamesAUUID(t *testing.T) {
	s := stacktest.New(t)
	one, other := s.Host("one", simulate.MI210), s.Host("other", simulate.MI210)
	start := func(job, list string) {
		for _, h := range []*simulate.Host{one, other} {
			h.Start(simulate.Process{Job: job, Env: simulate.Env{"ROCR_VISIBLE_DEVICES": list}})
		}
		s.Collect(one, other)
	}
	const seen = "SELECT host, count(hip_index) FROM process_visibility WHERE job_id = '%s' GROUP BY host ORDER BY host"

	start("1", "1")
	s.Expect(fmt.Sprintf(seen, "1"), "one|1", "other|1")
	if n := number(s, "SELECT count(DISTINCT derivation_key) FROM cache.visibility"); n != 1 {
		t.Errorf("there are %d derivations, and want 1", n)
	}

	start("2", s.Rows("SELECT min(uuid) FROM gpus WHERE host = 'one'")[0])
	s.Expect(fmt.Sprintf(seen, "2"), "one|1", "other|0")
}

func TestAWideJobIsJudgedOnceForEachPeriodOfSamples(t *testing.T) {
	s := stacktest.New(t)
	s.Exec(`CREATE SEQUENCE judged;
		GRANT ALL ON judged TO PUBLIC;
		ALTER TABLE cache.judgement ADD COLUMN counted bigint DEFAULT nextval('judged')`)
	var hosts []*simulate.Host
	for rank := range 3 {
		h := s.Host(fmt.Sprint("host", rank), simulate.MI210)
		h.Start(simulate.Process{Job: "1", Rank: rank, Age: time.Hour, Granted: []int{0}, Uses: []int{0}})
		hosts = append(hosts, h)
	}
	s.Collect(hosts...)
	s.Exec("TRUNCATE ledger.samples, cache.stall_cursor") // the scan's own are newer than those below

	// sample lands a window of two minutes, and tells whether the job was judged for it.
	sample := func(host int, ago time.Duration, busy int16) (wasJudged bool) {
		h := hosts[host]
		topology, _, err := collector.Describe(collector.Config{Root: h.Root, Host: h.Name})
		s.Must(err)
		before := number(s, "SELECT last_value FROM judged")
		simulate.Report(h, schema.Detail, hosts[0].Epoch.Add(-ago), schema.Samples{
			TopologyHash: &topology.Hash,
			AgoMS:        []int32{110_000, 55_000, 0},
			Cards: []schema.CardSeries{
				{LocationID: topology.Cards[0].LocationID, BusyPercent: slices.Repeat([]int16{busy}, 3)},
			},
		})
		s.Must(h.Publish(t.Context(), s.NATS))
		s.Wait()
		return number(s, "SELECT last_value FROM judged") > before
	}

	const step = 40 * time.Second // between the hosts' windows
	var judged []bool
	for i := range 9 {
		judged = append(judged, sample(i%3, 20*time.Minute-time.Duration(i)*step, 90))
	}
	if want := []bool{true, true, true, false, false, true, false, false, true}; !slices.Equal(judged, want) {
		t.Errorf("it was judged for these windows: %v, and want %v", judged, want)
	}
	if !sample(0, 20*time.Minute-9*step, 0) {
		t.Error("it was not judged for a window in which its card did no work")
	}
}
