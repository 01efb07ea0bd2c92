package report_test

import (
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/local"
	"github.com/gpuledger/gpuledger/internal/stacktest"
)

// BenchmarkReport times the whole command, from its start to its exit.
func BenchmarkReport(b *testing.B) {
	s := stacktest.New(b)
	s.LoadFleet(stacktest.FleetHosts())
	var times []time.Duration
	for range 11 {
		command := exec.Command(stacktest.Binary(b), "report", stacktest.BigJob, "--database-url", s.URL(local.Reader))
		began := time.Now()
		text, err := command.Output()
		s.Must(err)
		times = append(times, time.Since(began))
		holds(b, string(text), "Job "+stacktest.BigJob, "The chain", "Top kernels")
	}
	slices.Sort(times)
	b.Log(s.Rows("SELECT count(*) || ' jobs are stored; this one has ' || max(rank_count) FILTER (WHERE job_id = $1) || ' ranks' FROM jobs", stacktest.BigJob))
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "ms-median")
	b.ReportMetric(times[len(times)-1].Seconds()*1000, "ms-slowest")
	b.ReportMetric(0, "ns/op")
}
