package probe_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/bus/probesocket"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/probetest"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// A pipeline is real processes under the probe, on a simulated host of partitioned cards, with a real collector and
// store.
type pipeline struct {
	*stacktest.Stack
	*listener // only to run jobs
	host      *simulate.Host
}

func newPipeline(t *testing.T, all bool) *pipeline {
	t.Parallel()
	return startPipeline(t, all)
}

func startPipeline(t testing.TB, all bool) *pipeline {
	p := &pipeline{Stack: stacktest.New(t), listener: newListener(t, all)}
	p.host = p.Host("node", simulate.MI300XCPX)
	p.host.Remove("proc")
	p.Must(errors.Join(p.host.Err, os.Symlink("/proc", filepath.Join(p.host.Root, "proc"))))
	return p
}

// collect starts a collector that scans only when a probe asks it to.
func (p *pipeline) collect() (stop func()) {
	config := p.CollectorConfig(p.host)
	socket, err := probesocket.Listen(p.config.Socket)
	p.Must(err)
	config.Probes = socket
	config.JobVariable = "TEST_JOB"
	config.Interval = time.Hour
	return p.Background(func(ctx context.Context) error { return collector.Run(ctx, p.NATS, config) })
}

// Partition 3 of card 1, then partition 0 of card 0.
const partitions = "STANDIN_DEVICES=0000:25:00.3,0000:05:00.0"

func TestFromHIPLaunchToSQL(t *testing.T) {
	p := newPipeline(t, true)
	p.collect()
	first, second := p.host.GPUs[11], p.host.GPUs[0]
	began := time.Now()
	for rank := range 2 {
		p.run([]string{partitions, exactTimes, "TEST_JOB=7", fmt.Sprint("RANK=", rank)}, probetest.Job(t), "steady")
	}
	p.run([]string{partitions, "TEST_JOB=8"}, probetest.Job(t), "engines")
	p.run([]string{partitions, "TEST_JOB=9"}, probetest.Job(t), "masks")

	p.Eventually(`SELECT count(*) FROM probe_sessions
		WHERE finished AND lost_timings + dropped_launches = 0 AND calls = timed`, "4")
	p.Wait()
	p.Expect(`SELECT kernel, calls, timed, estimated, share, p50_ns BETWEEN 90000 AND 110000
		FROM job_kernels WHERE job_id = '7'`,
		"steady(float*, int)|200|200|f|1|t")
	p.Expect(fmt.Sprintf(`SELECT rank, node_id, count(*), grid, block,
			bool_and(queued_ns <= start_ns AND started_at BETWEEN to_timestamp(%d) AND now())
		FROM kernel_launches WHERE job_id = '7' GROUP BY rank, node_id, grid, block ORDER BY rank`, began.Unix()),
		fmt.Sprintf("0|%d|100|{256,6,2}|{64,2,1}|t", first),
		fmt.Sprintf("1|%d|100|{256,6,2}|{64,2,1}|t", first))
	p.Expect(`SELECT sum(duration_ns) = (SELECT total_ns FROM job_kernels WHERE job_id = '7')
		FROM kernel_launches WHERE job_id = '7'`, "t")

	p.Expect("SELECT engine_id, node_id, calls FROM process_kernels WHERE job_id = '8' ORDER BY engine_id",
		fmt.Sprintf("-5|%d|60", first),
		fmt.Sprintf("0|%d|2", second),
		fmt.Sprintf("6|%d|2", second),
		fmt.Sprintf("NULL|%d|1", second))
	p.Expect(`SELECT engine, node_id, executions, gpu_ns = (
			SELECT sum(duration_ns) FROM kernel_launches l
			WHERE l.job_id = '8' AND l.engine_id = coalesce(e.engine_id, 0))
		FROM job_engines e WHERE executions > 0 ORDER BY engine_id`,
		fmt.Sprintf("0xFFFFFFFFFFFFFFFB|%d|30|t", first),
		fmt.Sprintf("0x0000000000000006|%d|1|t", second),
		fmt.Sprintf("NULL|%d|1|t", second))
	p.Expect("SELECT DISTINCT job_id FROM job_engines", "8")

	// Of the mask's ten bits, the highest is past the partition's 38 CUs.
	p.Expect(`SELECT node_id, created, requested_mask, enabled_cus, mask,
			(SELECT kernel FROM kernel_launches l WHERE l.job_id = '9' AND l.stream = m.stream)
		FROM stream_cu_masks m WHERE job_id = '9' ORDER BY created DESC`,
		fmt.Sprintf("%d|t|0x80000001000000ff|9|0x1000000ff|masked", second),
		fmt.Sprintf("%d|f|0x0|NULL|NULL|NULL", second))
	p.Expect("SELECT count(*) FROM quarantine", "0")
}

func TestTheProbeOverrulesTheInference(t *testing.T) {
	p := newPipeline(t, false)
	p.collect()
	// At exec no GPU is visible; the program then sets its own list, and the runtime lists two.
	p.run([]string{partitions, "HIP_VISIBLE_DEVICES=-1"}, probetest.Job(t), "environment")
	p.Eventually(`SELECT node_id, hip_index, hidden_by, basis FROM process_visibility
		WHERE hip_index IS NOT NULL ORDER BY hip_index`,
		fmt.Sprintf("%d|0|NULL|observed", p.host.GPUs[11]), fmt.Sprintf("%d|1|NULL|observed", p.host.GPUs[0]))
	p.Expect("SELECT count(*) FROM process_visibility WHERE hidden_by IS NOT NULL AND basis = 'observed'", "62")
	p.Expect("SELECT env FROM processes", `{"HIP_VISIBLE_DEVICES": "1"}`)
}

func TestTotalsSurviveTheCollectorsRestart(t *testing.T) {
	p := newPipeline(t, true)
	_, resume := p.paused("twice_flushed") // with no collector, so its first launches are dropped
	stop := p.collect()
	p.Eventually("SELECT count(*) FROM processes", "1")
	stop()
	p.collect()
	p.Eventually("SELECT count(*) FROM collector_runs", "2") // an exit waits only a second for a collector
	equal(t, "exit status", resume(), 0)
	p.Eventually("SELECT finished, calls, timed FROM probe_sessions", "t|200|200")
	p.Wait()
	p.Expect(`SELECT dropped_launches >= 100, dropped_launches + (SELECT count(*) FROM kernel_launches)
		FROM probe_sessions`, "t|200")
}

func TestAStoppingCollectorSendsTheTotalsOfRunningJobs(t *testing.T) {
	p := newPipeline(t, false)
	stop := p.collect()
	job, resume := p.paused("mask_last")

	// The mask comes with the totals, but goes out at the next scan. Each new process causes one.
	deadline := time.Now().Add(hangLimit)
	for len(p.Rows("SELECT FROM stream_cu_masks")) == 0 {
		if time.Now().After(deadline) {
			t.Fatal("the job's report never came")
		}
		time.Sleep(time.Second)
		p.run(nil, probetest.Job(t), "environment")
		p.Wait()
	}

	stop()
	p.Must(job.Kill())
	resume()
	p.Eventually("SELECT finished, calls FROM probe_sessions WHERE calls > 0", "f|100")
}

func TestCountsOutliveAKilledProcess(t *testing.T) {
	p := newPipeline(t, false)
	p.collect()
	p.Eventually("SELECT count(*) FROM collector_runs", "1") // a first launch waits only a second for a collector
	p.run([]string{partitions}, probetest.Job(t), "pool")
	p.Eventually("SELECT count(*) FROM probe_sessions WHERE recovered AND NOT finished", "4")
	p.Wait()
	p.Expect("SELECT node_id, sum(calls), sum(graph_calls) FROM process_kernels WHERE kernel = 'work' GROUP BY 1",
		fmt.Sprintf("%d|200|12", p.host.GPUs[11]))
	p.Expect("SELECT sum(executions) FROM job_engines", "4")
}

func TestStrangersAreTurnedAway(t *testing.T) {
	p := newPipeline(t, false)
	p.collect()
	dial := func(input string) net.Conn {
		conn, err := net.Dial("unix", p.config.Socket)
		p.Must(err)
		t.Cleanup(func() { conn.Close() })
		_, _ = conn.Write([]byte(input))
		return conn
	}
	expectClosed := func(what string, conn net.Conn) {
		_ = conn.SetReadDeadline(time.Now().Add(hangLimit))
		if _, err := conn.Read(make([]byte, 1)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%s was not closed: %v", what, err)
		}
	}
	expectClosed("a connection with another protocol", dial("GET / HTTP/1.1\r\n\r\n"))
	var idle []net.Conn
	for range 256 {
		idle = append(idle, dial(""))
	}
	expectClosed("a user's 257th connection", dial(""))
	for _, conn := range idle {
		conn.Close()
	}
	_, err := probesocket.Listen(p.config.Socket)
	if err == nil || !strings.Contains(err.Error(), "another collector") {
		t.Errorf("a second listener: %v", err)
	}
	_, resume := p.paused("twice")
	p.Eventually("SELECT command FROM processes", "job")
	equal(t, "exit status", resume(), 0)
}

func TestDevicePropertiesSideBySide(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	h := s.Host("node", simulate.MI210)
	// Simulated: both APIs describe one GPU, and differ in its name.
	hip := schema.Device{
		ProcessID:       h.Start(simulate.Process{Job: "1"}),
		API:             "hip",
		Ordinal:         new(int32(0)),
		NodeID:          &h.GPUs[1],
		Name:            new("AMD Instinct MI210"),
		Arch:            new("gfx90a:sramecc+:xnack-"),
		PCIBus:          new(int32(0x25)),
		WarpSize:        new(int64(64)),
		MaxBlock:        []int64{1024, 1024, 1024},
		Multiprocessors: new(int64(104)),
		GlobalMemory:    new(int64(64 << 30)),
		SharedPerBlock:  new(int64(65536)),
	}
	opencl := hip
	opencl.API = "opencl"
	opencl.Number = 128
	opencl.Name = new("other")
	simulate.Report(h, schema.Facts, time.Now(), hip, opencl)
	s.Collect(h)

	s.Expect("SELECT property, hip, opencl, agent FROM device_properties WHERE NOT apis_agree",
		"name|AMD Instinct MI210|other|AMD Instinct MI210")
	s.Expect(`SELECT string_agg(property, ' ' ORDER BY property COLLATE "C")
		FROM device_properties WHERE apis_agree AND hip = agent`,
		"gcnArch maxThreadsDim multiProcessorCount pciBusID sharedMemPerBlock totalGlobalMem warpSize")
}

// The commands, as on a laptop: no AMD driver, no settings, and real OpenCL kernels.
func TestUpRunAndSQLOnPoCL(t *testing.T) {
	t.Parallel()
	program, env := probetest.OpenCL(t)
	data := filepath.Dir(newListener(t, false).config.Socket)
	if err := os.Chmod(data, 0o755); err != nil {
		t.Fatal(err)
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(stacktest.Binary(t), args...)
		cmd.Env = append(os.Environ(), append(env, "GPULEDGER_DATA="+data, "XDG_CACHE_HOME="+data)...)
		cmd.Stderr = t.Output()
		return cmd
	}
	output := func(args ...string) string {
		t.Helper()
		text, err := command(args...).Output()
		if err != nil {
			t.Fatal(args, err)
		}
		return string(text)
	}
	rows := func(query string) string {
		t.Helper()
		_, rows, _ := strings.Cut(output("sql", "--format", "csv", query), "\n")
		return strings.ReplaceAll(rows, "\r", "")
	}
	up := command("up")
	if err := up.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := errors.Join(up.Process.Signal(syscall.SIGTERM), up.Wait()); err != nil {
			t.Error(err)
		}
	}()
	output("status", "--wait")
	began := time.Now()
	printed := output("run", "--all", "--", program)
	ended := time.Now()
	output("status", "--wait")

	equal(t, "kernels", rows("SELECT kernel, calls, timed FROM job_kernels ORDER BY kernel"),
		"each,10,10\ngrouped,10,10\nplain,2,2\nsingle,1,1\n")
	// The program holds an event for each launch but the first nine of the group.
	equal(t, "queue, submit, execution and total times", rows(`
		SELECT kernel, queue_time_ns, submit_time_ns, duration_ns, total_time_ns
		FROM (SELECT *, row_number() OVER (PARTITION BY kernel ORDER BY queued_ns) AS n FROM kernel_launches) l
		WHERE kernel IN ('single', 'each') OR n = 10 ORDER BY queued_ns`), printed)
	equal(t, "a single launch has a time",
		rows("SELECT count(*) FROM kernel_launches WHERE kernel = 'single' AND duration_ns > 0"), "1\n")
	// The queue runs one kernel at a time, so their times fit between two readings of the clock around the job.
	equal(t, "the launches lie within the job", rows(fmt.Sprintf(`
		SELECT (min(queued_ns) >= %[1]d AND max(end_ns) <= %[2]d AND sum(duration_ns) <= %[2]d - %[1]d)::int
		FROM kernel_launches`, began.UnixNano(), ended.UnixNano())), "1\n")
	equal(t, "properties", rows(`SELECT count(*) FROM device_properties
		WHERE property = 'multiProcessorCount' AND opencl::int > 0 AND hip IS NULL`), "1\n")

	for script, want := range map[string]string{"exit 3": "exit status 3", "kill -TERM $$": "signal: terminated"} {
		equal(t, script, command("run", "sh", "-c", script).Run(), want)
	}
	background := command("run", "--budget", "0.5%", "sh", "-c", "kill -INT $$; echo $GPULEDGER_PROBE_BUDGET_PPM")
	background.Path = "/bin/sh"
	background.Args = append([]string{"sh", "-c", `trap '' INT; exec "$@"`, "sh"}, background.Args...)
	text, err := background.Output()
	equal(t, "a job that ignores interrupts", []any{string(text), err}, "[5000\n <nil>]")
	noLibrary := command("run", "--probe-library", "pipeline_test.go", "true")
	equal(t, "a file that is no library", noLibrary.Run(), "exit status 1")
	equal(t, "a missing command", command("run", "--", "no-such-command").Run(), "exit status 127")
	equal(t, "a directory", command("run", "--", data).Run(), "exit status 126")
}
