package importer

import (
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestReportOnImportedJobs(t *testing.T) {
	s, dir := stacktest.New(t), t.TempDir()
	write(t, dir, "7_agent_info.csv", agentsCSV)
	load(s, Config{Job: "1", Host: "n1"}, write(t, dir, "7_kernel_trace.csv", kernelCSV(6, time.Hour)))
	load(s, Config{Job: "2"}, write(t, t.TempDir(), "results.csv", "KernelName,BeginNs,EndNs\n=wipe\x1b[2J,10,25\n"))
	load(s, piped(run("1", 1, "TIMEOUT"), run("3", 1, "FAILED")), stdin, rocpd(t, t.TempDir(), ""))
	s.Expect("SELECT job_id, code FROM job_findings", "3|JOB_FAILED")

	for id, facts := range map[string][]string{
		"1":   {"physics", "TIMEOUT", "kernel2", "0000:d1:00.0"}, // a trace and accounting
		"2":   {"wipe", "15 ns"},                                 // no host, GPU or time
		"3":   {"physics", "FAILED", "1:0"},                      // accounting alone
		"812": {"HIP_VISIBLE_DEVICES", "scale(float"},            // an environment
	} {
		job, err := report.Find(t.Context(), s.Reader, id, "")
		s.Must(err)
		document, err := report.Load(t.Context(), s.Reader, job)
		s.Must(err)
		for _, format := range []string{"text", "markdown", "json"} {
			var out strings.Builder
			s.Must(report.Write(&out, document, format, true))
			if strings.Contains(out.String(), "\x1b") || strings.Contains(out.String(), "hunter2") {
				t.Errorf("job %s as %s holds an escape sequence or a secret:\n%q", id, format, out.String())
			}
			for _, fact := range facts {
				if format == "text" && !strings.Contains(out.String(), fact) {
					t.Errorf("job %s lacks %q:\n%s", id, fact, out.String())
				}
			}
		}
	}
}
