package probe_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// BenchmarkCollectorWithProbes is the cost of `gpuledger collect` on a simulated host of 64 partitions, with 64 real
// processes under the probe that each keep 200 kernels busy. It settles, and then takes in one round of totals.
func BenchmarkCollectorWithProbes(b *testing.B) {
	settling, window := 70*time.Second, 5*time.Minute
	if testing.Short() {
		settling, window = 20*time.Second, 20*time.Second
	}
	p := startPipeline(b, false)
	collect := exec.CommandContext(b.Context(), stacktest.Binary(b), "collect",
		"--nats-url", p.NATSURL, "--root", p.host.Root,
		"--probe-socket", p.config.Socket, "--data", filepath.Join(p.host.Root, "data"))
	p.Must(collect.Start())
	p.Eventually("SELECT count(*) > 0 FROM agents", "t")
	var ends []func() int
	for range 64 {
		_, end := p.paused("training")
		ends = append(ends, end)
	}
	time.Sleep(settling)
	// This forgets the peak of starting up.
	p.Must(os.WriteFile(fmt.Sprint("/proc/", collect.Process.Pid, "/clear_refs"), []byte("5"), 0))
	spent := p.CPU(collect.Process.Pid).Seconds()
	time.Sleep(window)
	b.ReportMetric(100*(p.CPU(collect.Process.Pid).Seconds()-spent)/window.Seconds(), "%core")
	for _, end := range ends {
		equal(b, "exit status", end(), 0)
	}
	b.ReportMetric(peakMB(p.Stack, collect), "peak-MB")
	b.ReportMetric(0, "ns/op")
	p.Wait()
	p.Expect("SELECT count(*), sum(dropped_launches) FROM probe_sessions WHERE calls % 200 = 0 AND calls > 0", "64|0")
}

// peakMB stops a command, and returns the most memory that it had resident.
func peakMB(s *stacktest.Stack, cmd *exec.Cmd) float64 {
	process, err := procfs.NewProc(cmd.Process.Pid)
	s.Must(err)
	status, err := process.NewStatus()
	s.Must(err)
	s.Must(cmd.Process.Signal(syscall.SIGTERM))
	s.Must(cmd.Wait())
	return float64(status.VmHWM) / 1e6
}

// cpuSeconds is what the publisher, the broker, the ingester and the database's sessions have used.
// Other load does not inflate it.
func cpuSeconds(s *stacktest.Stack) (seconds float64) {
	var pids []int
	s.Must(s.Admin.QueryRow(s.Context(), `SELECT array_agg(pid) FROM pg_stat_activity
		WHERE datname = current_database() AND backend_type = 'client backend'`).Scan(&pids))
	for _, pid := range append(pids, os.Getpid()) {
		seconds += s.CPU(pid).Seconds()
	}
	return seconds
}
