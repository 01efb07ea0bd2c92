package importer

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func asking(s *stacktest.Stack, job string) Config {
	return Config{Job: job, JobHosts: func(ctx context.Context) ([]string, error) {
		return JobHosts(ctx, s.Connect(local.Reader), simulate.Cluster, job)
	}}
}

func TestATraceWithNoHostTakesItsJobs(t *testing.T) {
	s := stacktest.New(t)
	n1, n2 := s.Host("n1", simulate.MI300X), s.Host("n2", simulate.MI300X)
	n1.Start(simulate.Process{Job: "1", Age: time.Hour})
	n1.Start(simulate.Process{Job: "2", Age: time.Hour})
	n2.Start(simulate.Process{Job: "2", Age: time.Hour})
	s.Collect(n1, n2)
	path := write(t, t.TempDir(), "trace.csv", kernelCSV(3, time.Hour))

	load(s, asking(s, "1"), path)
	s.Expect("SELECT job_id, host, count(*) FROM kernel_launches GROUP BY 1, 2", "1|n1|3")
	s.Expect("SELECT host FROM hosts ORDER BY 1", "n1", "n2")

	sent, output, err := messages(t, asking(s, "2"), path)
	if err == nil || len(sent) > 0 || !strings.Contains(output, "ran on n1, n2: say which with --host") {
		t.Errorf("sent %d messages and got %v after %s", len(sent), err, output)
	}
}

func TestAnUnknownHostSpoilsNoCount(t *testing.T) {
	s := stacktest.New(t)
	h := s.Host("n1", simulate.MI300X)
	h.Start(simulate.Process{Job: "1", Age: time.Hour, Granted: []int{0, 1}})
	s.Collect(h)
	const counts = "SELECT hosts, gpu_count FROM jobs"
	s.Expect(counts, "{n1}|2")
	path := write(t, t.TempDir(), "trace.csv", kernelCSV(3, time.Hour))

	unreachable := func(context.Context) ([]string, error) { return nil, errors.New("no route") }
	sent, output, err := messages(t, Config{Job: "1", JobHosts: unreachable}, path)
	if err != nil || !strings.Contains(output, "its host is unknown: no route") {
		t.Errorf("got %v after %s", err, output)
	}
	publish(s, sent...)
	s.Expect(counts, "{n1}|2")

	// The same import, once the ledger can be asked, adds no launch.
	load(s, asking(s, "1"), path)
	s.Expect("SELECT count(*), (SELECT sum(calls) FROM job_kernels) FROM kernel_launches", "3|3")
}
