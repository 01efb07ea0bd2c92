package report_test

import (
	"fmt"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestFind(t *testing.T) {
	s := stacktest.New(t)
	refusal := func(name, cluster string) string {
		_, err := report.Find(t.Context(), s.Reader, name, cluster)
		return fmt.Sprint(err)
	}
	holds(t, refusal("1", ""), "no job has been recorded yet")

	h := s.Host("host", simulate.MI210)
	for task, id := range []string{"501", "502"} {
		h.Start(simulate.Process{
			Job: id, Name: "sweep",
			Env: simulate.Env{"SLURM_ARRAY_JOB_ID": "500", "SLURM_ARRAY_TASK_ID": fmt.Sprint(task)},
		})
	}
	h.Start(simulate.Process{Job: "700", Name: "100% 'odd'"})
	first := h.Start(simulate.Process{Job: "900"})
	s.Collect(h)
	h.End(first.PID)
	h.Start(simulate.Process{Job: "900", Env: simulate.Env{"SLURM_RESTART_COUNT": "1"}})
	s.Collect(h)

	requeued := s.Rows("SELECT left(job_key::text, 8) FROM jobs WHERE attempt = 1")[0]
	for name, want := range map[string]string{
		"501": "501/0", " 502\n": "502/0", "500_1": "502/0", "501.batch": "501/0", "500_1.0": "502/0",
		"100% 'odd'": "700/0", requeued: "900/1",
	} {
		if job := find(s, name); fmt.Sprint(job.ID, "/", job.Attempt) != want {
			t.Errorf("%q found %+v, want %s", name, job, want)
		}
	}
	holds(t, refusal("900", ""), `"900" fits several jobs`, requeued+" 900, attempt 1")
	holds(t, refusal("500", ""), "fits several jobs", "501 (500_0)", "502 (500_1)")
	holds(t, refusal("sweep", ""), "fits several jobs")
	holds(t, refusal("701", ""), `job "701" is unknown`, "700")
	holds(t, refusal("%", ""), "is unknown")
	holds(t, refusal("700", "elsewhere"), "is unknown", "cluster simulated")
}
