package collector_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

// The collector's budget on a node.
const (
	maxCorePercent = 0.5
	maxResidentMB  = 50
)

// startUp is not measured: all jobs are new to the collector, and it has yet to shed what its initialisers touched.
const startUp = 15 * time.Second

// BenchmarkSteadyState runs the built binary at its real pace for one window of samples, beside
// node_exporter with its default collectors on this machine. Both are scraped every 15 s.
func BenchmarkSteadyState(b *testing.B) {
	exporter := testenv.Program(b, "prometheus-node-exporter")
	s := stacktest.New(b)
	ours, theirs := startCollector(s, time.Second), startDaemon(s, exporter, "--web.listen-address")
	daemons := map[string]*daemon{"collector": ours, "node_exporter": theirs}
	time.Sleep(startUp)
	began := time.Now()
	for _, d := range daemons {
		d.begin()
	}
	for range 8 * b.N {
		time.Sleep(15 * time.Second)
		ours.scrape()
		theirs.scrape()
	}
	for name, d := range daemons {
		d.report(b, name, time.Since(began))
	}
	ours.checkBudget(time.Since(began))
}

// BenchmarkHalfHour makes the scans of half an hour at 50 times the pace. That takes in the
// rare work which two minutes miss: rereading the topology, and each process's libraries.
func BenchmarkHalfHour(b *testing.B) {
	const interval, scans = 20 * time.Millisecond, 1800
	s := stacktest.New(b)
	d := startCollector(s, interval)
	time.Sleep(startUp)
	d.begin()
	first := d.scans()
	made := 0
	for ; made < scans*b.N; made = d.scans() - first {
		time.Sleep(15 * interval)
	}
	d.report(b, "collector", time.Duration(made)*time.Second)
	d.checkBudget(time.Duration(made) * time.Second)
}

// startCollector runs the binary on the 63-partition capture, with 64 jobs of one unconfined
// process each. Like a PyTorch process, each has several queues and thousands of mappings.
func startCollector(s *stacktest.Stack, interval time.Duration) *daemon {
	h := s.Capture("mi300x-cpx")
	var maps strings.Builder
	for i := range 4000 {
		mode := [...]string{"r--p", "r-xp", "r--p", "rw-p", "rw-p", "rw-s", "---p", "rw-p"}[i%8]
		fmt.Fprintf(&maps, "7f%04x000000-7f%04[1]x100000 %s 00000000 08:01 %d   "+
			"/opt/venv/lib/python3.12/site-packages/lib%[3]d.so\n", i, mode, i/8)
	}
	for job := range 64 {
		gpu := job % len(h.GPUs)
		pid := h.Start(simulate.Process{
			Job: fmt.Sprint(100 + job), Age: time.Hour, Granted: []int{gpu}, Uses: []int{gpu},
			Env: simulate.Env{"ROCR_VISIBLE_DEVICES": fmt.Sprint(gpu)}}).PID
		h.Write(fmt.Sprint("proc/", pid, "/maps"), "%s", maps.String())
		for queue := range 4 {
			h.Write(fmt.Sprint(clients, pid, "/queues/", 100+queue, "/gpuid"), "%d", 1000+h.GPUs[gpu])
		}
	}
	addCards(s, h)
	s.Must(h.Err)
	s.Background(func(ctx context.Context) error { h.KeepTime(ctx, interval); return nil })
	d := startDaemon(s, stacktest.CollectorBinary(s), "--metrics-listen", "--root", h.Root,
		"--interval", interval.String(),
		"--nats-url", s.NATSURL, "--data", s.TempDir(), "--probe-socket", s.TempDir()+"/probe")
	s.Eventually("SELECT count(*) FROM processes WHERE cardinality(accessible) = 63 AND cardinality(used) = 1", "64")
	return d
}

// addCards gives the capture the files that it lacks of each card: gpu_metrics, and the counters of 12 RAS blocks.
func addCards(s *stacktest.Stack, h *simulate.Host) {
	_, agents, err := collector.Describe(collector.Config{Root: h.Root})
	s.Must(err)
	for _, agent := range agents {
		if agent.Type != "GPU" || *agent.LocationID&7 != 0 {
			continue
		}
		dir := fmt.Sprintf("sys/bus/pci/devices/%04x:%02x:00.0", *agent.Domain, *agent.LocationID>>8)
		h.SetMetrics(dir, simulate.Metrics{Busy: 90, MHz: 2000, Lanes: 16, PartitionBusy: simulate.Span(80, 87)})
		h.Write(dir+"/mem_info_vram_used", "1073741824\n")
		for block := range 12 {
			h.Write(fmt.Sprint(dir, "/ras/aca_", block), "ue: 0\nce: 0\nde: 0\n")
		}
	}
}

// A daemon is a program under measurement.
type daemon struct {
	*stacktest.Stack
	pid     int
	address string
	cpuAt   time.Duration // when the measurement began
	peakMB  float64
}

func startDaemon(s *stacktest.Stack, program, listenFlag string, args ...string) *daemon {
	port, err := local.FreePort(0)
	s.Must(err)
	d := &daemon{Stack: s, address: fmt.Sprint("127.0.0.1:", port)}
	cmd := exec.Command(program, append(args, listenFlag, d.address)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	s.Must(cmd.Start())
	s.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	d.pid = cmd.Process.Pid
	return d
}

func (d *daemon) begin() {
	d.scrape()
	d.cpuAt, d.peakMB = d.CPU(d.pid), 0
}

// scrape fetches the metrics as Prometheus would, and notes the resident memory.
func (d *daemon) scrape() string {
	response, err := http.Get("http://" + d.address + "/metrics")
	d.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	d.Must(err)
	proc, err := procfs.NewProc(d.pid)
	d.Must(err)
	status, err := proc.NewStatus()
	d.Must(err)
	d.peakMB = max(d.peakMB, float64(status.VmRSS)/1e6)
	return string(text)
}

func (d *daemon) scans() (count int) {
	_, rest, _ := strings.Cut(d.scrape(), "\ngpuledger_collector_scans_total ")
	_, err := fmt.Sscan(rest, &count)
	d.Must(err)
	return count
}

func (d *daemon) corePercent(over time.Duration) float64 {
	return 100 * (d.CPU(d.pid) - d.cpuAt).Seconds() / over.Seconds()
}

func (d *daemon) report(b *testing.B, name string, over time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(d.corePercent(over), name+"-%core")
	b.ReportMetric(d.peakMB, name+"-MB")
}

func (d *daemon) checkBudget(over time.Duration) {
	d.Expect("SELECT state, failing_sources FROM hosts", "reporting|{}")
	if percent := d.corePercent(over); percent > maxCorePercent || d.peakMB > maxResidentMB {
		d.Errorf("the collector took %.2f%% of a core and %.1f MB; its budget is %v%% and %v MB",
			percent, d.peakMB, maxCorePercent, maxResidentMB)
	}
}
