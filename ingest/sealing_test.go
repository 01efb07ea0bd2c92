package ingest_test

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

const day = 24 * time.Hour

// outlivesProcesses is all that must stay as it was.
const outlivesProcesses = `SELECT v::text FROM job_verdicts v UNION ALL SELECT v::text FROM job_findings v
	UNION ALL SELECT v::text FROM job_usage v UNION ALL SELECT v::text FROM job_hosts v
	UNION ALL SELECT v::text FROM usage_daily v UNION ALL SELECT v::text FROM capacity_hourly v WHERE touched_hours > 0
	UNION ALL SELECT v::text FROM kernel_daily v UNION ALL SELECT v::text FROM gpu_pace v
	UNION ALL SELECT (to_jsonb(v) - 'processes_dropped')::text FROM jobs v ORDER BY 1`

// pastJobs stores simulated jobs of ten days ago, each from and to so many hours after that.
func pastJobs(s *stacktest.Stack, host string, jobs map[string][2]time.Duration) {
	start := time.Now().Add(-10 * day).Truncate(time.Hour)
	run := simulate.Run{From: start.Add(-time.Hour), To: start.Add(6 * time.Hour)}
	for _, id := range slices.Sorted(maps.Keys(jobs)) {
		gpu := []int{len(run.Jobs)}
		run.Jobs = append(run.Jobs, simulate.PastJob{
			ID: id, User: "ann", Granted: gpu, Uses: gpu, VRAM: 1 << 30,
			From: start.Add(jobs[id][0] * time.Hour), To: start.Add(jobs[id][1] * time.Hour),
		})
	}
	h := simulate.NewHost(s.TempDir(), host, simulate.MI210, run.From)
	h.Replay(run)
	s.Must(h.Publish(s.Context(), s.NATS))
	s.Wait()
}

func TestDroppingProcessesChangesNoVerdictAndNoHours(t *testing.T) {
	s := stacktest.New(t)
	pastJobs(s, "a", map[string][2]time.Duration{"1": {0, 2}, "2": {1, 4}, "3": {3, 99}})
	probedJob(s, "4", 9*day)
	probedJob(s, "5", time.Hour)
	s.Expect("SELECT job_id, verdict FROM job_verdicts ORDER BY 1",
		"1|clean", "2|clean", "3|unknown", "4|warning", "5|warning")
	before := s.Rows(outlivesProcesses)

	// The end of job 3 was never seen. So it may yet be judged, and needs the processes of 2, which ran beside it.
	s.Ingest(ingest.Config{ProcessDays: 7})
	s.Ingest(ingest.Config{ProcessDays: 7, FoldDays: 7})
	s.Eventually("SELECT DISTINCT job_id FROM processes ORDER BY 1", "2", "3", "5")
	s.Expect("SELECT job_id, process_count FROM jobs WHERE processes_dropped ORDER BY 1", "1|1", "4|4")
	s.Expect(outlivesProcesses, before...)

	s.Upgrade("facts", "jobs", "hosts")
	s.Wait()
	s.Expect(outlivesProcesses, before...)
	s.Expect("SELECT error FROM refresh_failures")

	key := s.Rows("SELECT job_key FROM jobs WHERE job_id = '4'")[0]
	out, err := exec.Command(stacktest.Binary(t), "report", key, "--database-url", s.URL(local.Reader)).Output()
	s.Must(err)
	if !strings.Contains(string(out), "STRAGGLER") || !strings.Contains(string(out), "past --process-days") {
		t.Errorf("the report lacks its finding, or does not say what was dropped:\n%s", out)
	}
}

func TestLateRecordsLeaveASealedJobAlone(t *testing.T) {
	s := stacktest.New(t)
	pastJobs(s, "a", map[string][2]time.Duration{"1": {0, 2}})
	s.Ingest(ingest.Config{ProcessDays: 7})
	s.Eventually("SELECT processes_dropped FROM jobs", "t")
	const first = `SELECT j::text, v::text, u::text
		FROM jobs j JOIN job_verdicts v USING (job_key) JOIN job_usage u USING (job_key) WHERE processes_dropped`
	before := s.Rows(first)
	record := func(ago time.Duration) *schema.Accounting {
		from, to := time.Now().Add(-ago), time.Now().Add(time.Minute-ago)
		return &schema.Accounting{
			Job:   schema.Job{Scheduler: "slurm", JobID: "1"},
			State: new("FAILED"), SubmittedAt: from, StartedAt: &from, EndedAt: &to,
		}
	}

	pastJobs(s, "b", map[string][2]time.Duration{"1": {0, 3}})
	s.Expect("SELECT count(*) FROM jobs", "1")

	// Its id comes round again, first on a node and then in the scheduler's record, which tells of older ones too.
	probedJob(s, "1", time.Minute)
	s.List("slurm", simulate.Scheduler{Jobs: []*schema.Accounting{record(30 * day), record(10 * day), record(time.Hour)}})
	s.Expect("SELECT processes_dropped, process_count, scheduler_state FROM jobs ORDER BY last_seen_at",
		"t|1|NULL", "f|4|FAILED")
	s.Expect(first, before...)
	s.Expect("SELECT error FROM refresh_failures")
}

func TestEachTableOfProcessesIsEmptied(t *testing.T) {
	stacktest.Idle(t).Expect(`SELECT c.oid::regclass FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
		WHERE attname = 'process_key' AND relkind = 'r' AND relnamespace = 'ledger'::regnamespace AND NOT relispartition
		  AND pg_get_functiondef('rules.drop_processes'::regproc) NOT LIKE '%FROM ' || c.oid::regclass || ' %'`)
}
