package report_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func find(s *stacktest.Stack, name string) report.Job {
	s.Helper()
	job, err := report.Find(s.Context(), s.Reader, name, "")
	s.Must(err)
	return job
}

func load(s *stacktest.Stack, name string) *report.Report {
	s.Helper()
	r, err := report.Load(s.Context(), s.Reader, find(s, name))
	s.Must(err)
	return r
}

func written(t testing.TB, document report.Document, format string) string {
	t.Helper()
	var out strings.Builder
	if err := report.Write(&out, document, format, false); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// holds checks that text has the pieces in order, however it is spaced and wrapped.
func holds(t testing.TB, text string, pieces ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(text), " ")
	for _, piece := range pieces {
		var found bool
		if _, rest, found = strings.Cut(rest, piece); !found {
			t.Errorf("%q is missing or out of order in:\n%s", piece, text)
			return
		}
	}
}

// runWideJob stores a job of 512 ranks on 64 hosts.
// Each rank selects its local rank twice, so all but a host's first are blind.
func runWideJob(s *stacktest.Stack, id string) {
	template := s.Host("wide", simulate.MI300X)
	from, to := template.Epoch.Add(-4*time.Minute), template.Epoch
	for i := range 64 {
		h, run := *template, simulate.Run{From: from, To: to}
		h.Name = fmt.Sprintf("wide%02d", i)
		for local := range 8 {
			job := simulate.PastJob{
				ID: id, Name: "wide", User: "user1", From: from, To: to, Rank: 8*i + local,
				Granted: simulate.Span(0, 7),
				Env: simulate.Env{
					"ROCR_VISIBLE_DEVICES": fmt.Sprint(local), "HIP_VISIBLE_DEVICES": fmt.Sprint(local),
				},
			}
			if local == 0 {
				job.Uses = []int{local}
			}
			run.Jobs = append(run.Jobs, job)
		}
		h.Replay(run)
		s.Must(h.Publish(s.Context(), s.NATS))
	}
	s.Wait()
}

func TestAWideJobFitsOneScreen(t *testing.T) {
	s := stacktest.New(t)
	runWideJob(s, "9")
	s.Expect("SELECT code, count(*) FROM job_findings GROUP BY 1 ORDER BY 1", "GPUS_HIDDEN|1", "NO_GPU_VISIBLE|1")
	r := load(s, "9")
	text := written(t, r, "text")
	holds(t, text, `Job 9 "wide": 1 error and 1 warning`, "ERROR NO_GPU_VISIBLE", "448 ranks (1-7,9-15,", "on 64 hosts",
		"Fix: unset HIP_VISIBLE_DEVICES", "Likely result, GPUS_HIDDEN (warning)",
		"64 hosts, 512 ranks; GPUs granted: 512, used: 64",
		"0,8,16,… wide00 +63 2-9 2-9 2 2 2 inferred", "wide00 +63 2-9 2-9 1 of 3-9 none none inferred",
		"GPUs (the first 8; --all shows 512)", "wide00 2 0 0 renderD128 0000:05:00.0 GPU-", "MI300X SPX rank 0")
	if lines := strings.Split(text, "\n"); len(lines) > 50 || regexp.MustCompile(".{133}").MatchString(text) {
		t.Errorf("this is more than 50 lines of 132 columns:\n%s", text)
	}
	if strings.Count(text, "Fix:") != 1 {
		t.Errorf("one mistake should have one fix:\n%s", text)
	}
	var back report.Report
	s.Must(json.Unmarshal([]byte(written(t, r, "JSON")), &back))
	s.Expect("SELECT verdict, cause, summary FROM job_verdicts",
		fmt.Sprintf("%s|%s|%s", back.Outcome, *back.Cause, back.Verdict))
	if len(back.Findings) != 2 || *back.Findings[1].Follows != back.Findings[0].Code {
		t.Errorf("the JSON has the findings %+v", back.Findings)
	}
	if len(back.GPUs) != 512 || len(back.Chains) != 2 || back.Chains[1].Processes != 448 ||
		back.Chains[1].Links.HIP.Each != 0 {
		t.Errorf("the JSON has %d GPUs and the chains %+v", len(back.GPUs), back.Chains)
	}
}

func TestWhatIsNotKnownIsSaid(t *testing.T) {
	s := stacktest.New(t)
	h := s.Host("host", simulate.MI210)
	ago := func(minutes time.Duration) time.Time { return h.Epoch.Add(-minutes * time.Minute) }
	job := func(id string, gpu int, from, to time.Duration) simulate.PastJob {
		return simulate.PastJob{
			ID: id, Name: "job", User: "user1", From: ago(from), To: ago(to), Granted: []int{gpu}, Uses: []int{gpu},
		}
	}
	jobs := []simulate.PastJob{job("1", 0, 110, 101), job("2", 1, 105, 70), job("3", 2, 65, 0)}
	h.Replay(simulate.Run{From: ago(120), To: ago(100), Jobs: jobs, Errors: []simulate.PastErrors{
		{At: ago(119), Card: 0}, {At: ago(106), Card: 0, Uncorrectable: 2},
	}})
	h.Replay(simulate.Run{From: ago(90), To: ago(60), Jobs: jobs, Dropped: 7})
	s.Must(h.Publish(t.Context(), s.NATS))
	s.Wait()

	whole := written(t, load(s, "1"), "text")
	holds(t, whole, `Job 1 "job": 1 error; the cause lies with the hardware`, "ended after 9 min",
		"host 0000:05:00.0 2 0", "Neighbours", "host 2 user1 3 3")
	if strings.Contains(whole, "No data") || strings.Contains(whole, "host  3") {
		t.Errorf("job 1 was watched throughout, and job 3 came after it:\n%s", whole)
	}
	holds(t, written(t, load(s, "2"), "text"), "part of it was not recorded", "No data",
		"10 min no collector was watching", "7 messages of the collector were dropped")
	holds(t, written(t, load(s, "3"), "text"), "its end is unknown", "ever since no collector was watching")
	for job, want := range map[string]report.Outcome{"1": report.OutcomeError, "2": report.OutcomeUnknown} {
		if got := load(s, job).Outcome; got != want {
			t.Errorf("job %s has the outcome %q, want %q", job, got, want)
		}
	}
}

func TestAGPUIsCalledUnusedOnlyOnEvidence(t *testing.T) {
	s := stacktest.New(t)
	seeing, blind := s.Host("seeing", simulate.MI210), s.Host("blind", simulate.MI210)
	seeing.Start(simulate.Process{Job: "1", Granted: []int{0}, Accessible: []int{0}, Uses: []int{0}, Age: time.Second})
	seeing.Start(simulate.Process{Job: "2", Granted: []int{1}, Accessible: []int{1}, NoDriver: true, Age: time.Hour})
	blind.Start(simulate.Process{Job: "3", Granted: []int{1}, Accessible: []int{1}, NoDriver: true, Age: time.Hour})
	since := blind.Epoch.Add(-30 * time.Minute)
	failure := schema.Failure{Source: "processes", SinceNS: int64(blind.Uptime(since)), Code: new("unreadable")}
	simulate.Report(blind, schema.Facts, since, failure)
	simulate.Report(blind, schema.Facts, since.Add(time.Minute), schema.Heartbeat{SinceNS: failure.SinceNS})
	s.Collect(seeing, blind)

	for job, want := range map[string]string{"1": "2 true", "2": "none false", "3": "? ?"} {
		r := load(s, job)
		link, used := "?", "?"
		if r.Chains[0].Links.Used != nil {
			link = r.Chains[0].Links.Used.Text
		}
		if r.GPUs[0].Used != nil {
			used = fmt.Sprint(*r.GPUs[0].Used)
		}
		if got := link + " " + used; got != want {
			t.Errorf("job %s: the chain and the GPU give %q for its use, want %q", job, got, want)
		}
	}
	if got := load(s, "3").Outcome; got != report.OutcomeUnknown {
		t.Errorf("a job on a blind host has the outcome %q", got)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	s := stacktest.New(t)
	const hostile = "\x1b[2J|<b>[x](http://a)`*\u202e"
	h := s.Host("host", simulate.MI210)
	id := h.Start(simulate.Process{
		Job: "1", Name: hostile, Account: hostile, Granted: []int{0},
		Env: simulate.Env{"HIP_VISIBLE_DEVICES": hostile},
	})
	h.Launch(id, 0, simulate.Timing{Kernel: hostile + "\n# x", Calls: 1, Timed: 1, Each: time.Second})
	s.Collect(h)
	r := load(s, "1")
	for format, forbidden := range map[string]string{
		"text":     "[\x1b\u202e]|\n# x",
		"markdown": "[\x1b\u202e]|\n# x|[^\\\\][<\\[`*]|p://",
	} {
		text := written(t, r, format)
		if regexp.MustCompile(forbidden).MatchString(text) || !strings.Contains(text, "2J") {
			t.Errorf("%s lets markup through, or lost the text:\n%s", format, text)
		}
	}
	holds(t, written(t, r, "markdown"), "# Job 1", "## Top kernels", `2J\|\<b\>`)
	if err := report.Write(nil, r, "pdf", false); err == nil || !strings.Contains(err.Error(), "markdown") {
		t.Errorf("an unknown format gave %v", err)
	}
}
