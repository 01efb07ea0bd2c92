package web

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// A site is a stack and its pages.
type site struct {
	*stacktest.Stack
	t      *testing.T
	origin string
}

func newSite(t *testing.T) site {
	s := stacktest.New(t)
	return site{s, t, serve(s, Config{}).Origin()}
}

func (s site) shows(path string, words ...string) {
	s.t.Helper()
	expectation{path, http.StatusOK, words}.check(s.t, s.origin)
}

var drawnState = regexp.MustCompile(`Node (\d+): (\w+)`)

// drawsOccupancy checks that the page of host a gives each GPU the state that gpu_occupancy does.
func (s site) drawsOccupancy() {
	s.t.Helper()
	_, page := get(s.t, http.DefaultClient, s.origin+"/hosts/a")
	var drawn []string
	for _, match := range drawnState.FindAllStringSubmatch(page, -1) {
		drawn = append(drawn, match[1]+"|"+strings.Replace(match[2], "idle", "granted", 1))
	}
	slices.Sort(drawn)
	s.Expect("SELECT node_id, state FROM gpu_occupancy WHERE host = 'a' ORDER BY node_id", drawn...)
}

func pastJob(id string, from, to time.Time, granted, uses []int) simulate.PastJob {
	return simulate.PastJob{ID: id, User: "user" + id, From: from, To: to, Granted: granted, Uses: uses}
}

func TestJobsStayOnAHostThatLostACard(t *testing.T) {
	s := newSite(t)
	h := s.Host("a", simulate.MI210)
	h.Start(simulate.Process{Job: "1", Granted: []int{0, 1}, Accessible: []int{0, 1}, Uses: []int{0}})
	s.Watch(h, s.CollectorConfig(h))
	s.Eventually("SELECT count(*) FROM gpu_occupancy WHERE state IN ('used', 'granted')", "2")

	h.Remove("sys/class/kfd/kfd/topology/nodes/9")
	h.Write("sys/class/kfd/kfd/topology/generation_id", "99\n")
	s.Eventually("SELECT state, count(*) FROM gpu_occupancy GROUP BY state ORDER BY state",
		"free|5", "granted|1", "used|1")
	s.Expect("SELECT count(*) FROM job_hosts JOIN hosts USING (topology_key)", "0")

	s.drawsOccupancy()
	s.shows("/hosts/a", "Node 2: used, job 1", "Node 3: idle, job 1", "GPU_MISSING")
	s.shows("/", "2/7 held", "Cards 7 on 1 host")
}

func TestABlindHostIsNotDrawnAsFree(t *testing.T) {
	s := newSite(t)
	h := s.Host("a", simulate.MI210)
	since := h.Epoch.Add(-time.Minute)
	h.Replay(simulate.Run{From: h.Epoch.Add(-time.Hour), To: since.Add(-time.Second)})
	failure := schema.Failure{Source: "processes", SinceNS: int64(h.Uptime(since)), Code: new("unreadable")}
	simulate.Report(h, schema.Facts, since, failure)
	simulate.Report(h, schema.Facts, h.Epoch, schema.Heartbeat{SinceNS: failure.SinceNS})
	s.Publish(h.Outbox...)
	s.Wait()

	s.Expect("SELECT DISTINCT state FROM gpu_occupancy", "unknown")
	s.drawsOccupancy()
	s.shows("/hosts/a", "Collector cannot list processes", "COLLECTOR_BLIND", "!reporting")
	s.shows("/", "use unknown", "COLLECTOR_BLIND", "!held", "!Nothing is open")
}

func TestAJobWithAnUnknownGrantLeavesNoGPUFree(t *testing.T) {
	s := newSite(t)
	h := s.Host("a", simulate.MI210)
	h.Start(simulate.Process{Job: "1", Uses: []int{0}, Age: 10 * time.Minute})
	h.Recall()
	s.Collect(h)

	s.drawsOccupancy()
	s.shows("/hosts/a", "Node 2: used, job 1", "Node 3: unknown", "!: free")
	s.shows("/", "1/8 held, 7 unknown")
}

func TestARebootEndsWhatWasOpen(t *testing.T) {
	s := newSite(t)
	before := simulate.NewHost(t.TempDir(), "a", simulate.MI210, time.Now().Add(-time.Hour))
	dead := pastJob("1", before.Epoch, time.Now(), simulate.Span(0, 7), []int{0})
	before.Replay(simulate.Run{From: dead.From, To: dead.From.Add(30 * time.Minute), Jobs: []simulate.PastJob{dead}})
	after := s.Host("a", simulate.MI210)
	later := pastJob("2", after.Epoch.Add(-9*time.Minute), after.Epoch.Add(-time.Minute), []int{0}, []int{0})
	after.Replay(simulate.Run{From: after.Epoch.Add(-10 * time.Minute), To: after.Epoch, Jobs: []simulate.PastJob{later}})
	s.Publish(slices.Concat(before.Outbox, after.Outbox)...)
	s.Wait()

	s.Expect("SELECT DISTINCT state FROM gpu_occupancy", "free")
	s.Expect("SELECT job_id, code FROM job_findings", "1|GRANTED_IDLE")
	s.drawsOccupancy()
	s.shows("/", "0/8 held", "Nothing is open", "!GRANTED_IDLE")
	s.shows("/hosts/a", "Host rebooted", "Verdict 2 simulated")
}

func TestARetiredHostDoesNotCount(t *testing.T) {
	s := newSite(t)
	for name, days := range map[string]time.Duration{"retired": 40, "silent": 2, "reporting": 0} {
		h := s.Host(name, simulate.MI210)
		last := h.Epoch.Add(-days * day)
		h.Replay(simulate.Run{From: last.Add(-time.Hour), To: last})
		s.Publish(h.Outbox...)
	}
	s.Wait()

	s.Expect("SELECT count(*), count(DISTINCT host) FROM fleet_gpus", "16|2")
	s.shows("/?last=90d", "Cards 16 on 2 hosts, 1 silent", "MI210 16 ", "Open findings 1 ", "retired MI210 retired")
	s.shows("/hosts/retired", "Collector retired", "!: free")
}

func TestWasteCoversTheSameHoursAsTheFleet(t *testing.T) {
	s := newSite(t)
	h := s.Host("a", simulate.MI210)
	end := h.Epoch.Truncate(time.Hour).Add(-time.Hour)
	idle := pastJob("1", end.Add(-9*day), end, []int{0, 1}, nil)
	h.Replay(simulate.Run{From: idle.From, To: h.Epoch, Jobs: []simulate.PastJob{idle}})
	s.Publish(h.Outbox...)
	s.Wait()

	figures := regexp.MustCompile(`100% (\d+) of the card-hours granted.* user1 (\d+) (\d+) 100%`)
	for last, hours := range map[string]int{"24h": 2 * 23, "7d": 2 * (7*24 - 1), "30d": 2 * 9 * 24} {
		_, page := get(t, http.DefaultClient, s.origin+"/?last="+last)
		got := figures.FindStringSubmatch(words(page))
		hasHourTurned := !time.Now().Truncate(time.Hour).Equal(end.Add(time.Hour))
		if got == nil || got[1] != got[2] || got[1] != got[3] || got[1] != fmt.Sprint(hours) && !hasHourTurned {
			t.Errorf("%s: the fleet's idle hours and the user's should both be %d: %.1500s", last, hours, words(page))
		}
	}

	// Grafana's periods may start and end at any time.
	s.Expect(`SELECT count(*) FILTER (WHERE mine IS DISTINCT FROM fleet), count(fleet) > 100
		FROM generate_series(now() - interval '4 days', now(), '5 hours') since,
			generate_series(date_trunc('hour', since), now() + interval '1 day', '7 hours') until,
			LATERAL (SELECT sum(idle_hours) AS mine FROM usage_between(since, until)) users,
			LATERAL (
				SELECT nullif(sum(idle_hours), 0) AS fleet FROM capacity_hourly WHERE hour >= since AND hour < until
			) cards`, "0|t")
}

func TestAJobsPageSaysWhatItsReportDoes(t *testing.T) {
	s := newSite(t)
	h := s.Host("a", simulate.MI210)
	ago := func(minutes time.Duration) time.Time { return h.Epoch.Add(-minutes * time.Minute) }
	hiding := pastJob("2", ago(100), ago(20), []int{1, 2}, nil)
	hiding.Env = simulate.Env{"HIP_VISIBLE_DEVICES": "7"}
	sound := s.Host("b", simulate.MI210)
	sound.Replay(simulate.Run{From: ago(120), To: h.Epoch, Jobs: []simulate.PastJob{hiding}})
	s.Publish(sound.Outbox...)
	h.Replay(simulate.Run{
		From: ago(120), To: h.Epoch,
		Jobs: []simulate.PastJob{pastJob("1", ago(100), ago(20), []int{0}, []int{0})},
		Errors: []simulate.PastErrors{
			{At: ago(119), Card: 0}, {At: ago(50), Card: 0, Uncorrectable: 3, Correctable: 40},
			{At: ago(119), Card: 5}, {At: ago(50), Card: 5, Uncorrectable: 9},
		},
	})
	s.Publish(h.Outbox...)
	s.Wait()

	job, err := report.Find(t.Context(), s.Reader, "1", "")
	s.Must(err)
	r, err := report.Load(t.Context(), s.Reader, job)
	s.Must(err)
	if len(r.Errors) != 1 || r.Errors[0].Uncorrectable != 3 || r.Errors[0].Correctable != 40 {
		t.Fatalf("the report has the errors %+v", r.Errors)
	}
	s.Expect("SELECT verdict, cause, summary FROM job_verdicts WHERE job_id = '1'", "error|hardware|"+r.Verdict)
	s.shows("/jobs/1", r.Verdict, "Errors of its cards while it ran", "a 0000:05:00.0 3 40", "amd-smi",
		"a 2 0 0 renderD128 0000:05:00.0")

	s.shows("/jobs/2", "Likely result ▲ GRANTED_IDLE", "!Errors of its cards")
	if _, page := get(t, http.DefaultClient, s.origin+"/jobs/2"); strings.Count(page, `class="fix"`) != 1 {
		t.Errorf("one mistake should have one fix: %.1500s", words(page))
	}
}

func TestWhatOnlyTheSchedulerKnows(t *testing.T) {
	s := newSite(t)
	h := s.Host("a", simulate.MI210)
	h.Replay(simulate.Run{From: h.Epoch.Add(-time.Minute), To: h.Epoch})
	s.Collect(h)
	pod := func(namespace, name string) *schema.Accounting {
		return &schema.Accounting{
			Job:         schema.Job{Scheduler: "kubernetes", JobID: name, JobName: &name, Account: &namespace},
			SubmittedAt: h.Epoch.Add(-time.Hour), State: new("PENDING"), Reason: new("<b>full"),
			AskedGPUs: new(int32(8)), WorkloadKind: new("Job"), Workload: new("tune"), WorkloadID: &namespace,
		}
	}
	s.List("kubernetes", simulate.Scheduler{
		Jobs:  []*schema.Accounting{pod("ml", "tune-x"), pod("ml", "tune-y"), pod("test", "tune-z")},
		Nodes: []*schema.Offer{{Node: "a", Flags: []string{"CORDONED"}}},
	})

	s.drawsOccupancy()
	s.shows("/hosts/a", "drained", "not offered")
	s.shows("/jobs?show=pending", "ml/tune-x", "test/tune-z")
	s.shows("/jobs/tune-x", "Asked for 8 GPUs", "<b>full", "Part of Job tune")
	s.shows("/jobs/tune", "fits several workloads", "test/Job/tune")
	s.shows("/jobs/ml%2FJob%2Ftune?cluster=simulated", "Job ml/tune, 2 pods", "ml/tune-y")
}
