package importer

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
	"github.com/gpuledger/gpuledger/schema"
)

func TestMain(m *testing.M) {
	_ = os.Setenv("TZ", "UTC") // Setting time.Local would race with a timer that the broker's package starts.
	stacktest.Main(m)
}

// messages runs an import, and returns what it would publish and what it printed.
func messages(t testing.TB, config Config, paths ...string) (sent []simulate.Message, output string, err error) {
	var out bytes.Buffer
	config.Cluster, config.Out, config.Errors = simulate.Cluster, &out, &out
	config.Publish = func(_ context.Context, subject string, message []byte) error {
		sent = append(sent, simulate.Message{Subject: subject, Payload: message})
		return nil
	}
	err = Run(t.Context(), config, paths)
	return sent, out.String(), err
}

func publish(s *stacktest.Stack, sent ...simulate.Message) {
	s.Helper()
	s.Publish(sent...)
	s.Wait()
}

func load(s *stacktest.Stack, config Config, paths ...string) {
	s.Helper()
	sent, output, err := messages(s, config, paths...)
	if err != nil {
		s.Fatal(output, err)
	}
	publish(s, sent...)
	s.Expect("SELECT reason FROM quarantine")
}

func write(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// kernelCSV is a trace of n launches that take 1, 2, 3... ns.
func kernelCSV(n int, start time.Duration) string {
	var out strings.Builder
	out.WriteString("Kind,Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n")
	for i := range n {
		at := int(start) + 1000*i
		fmt.Fprintf(&out, "KERNEL_DISPATCH,1,kernel%d,%d,%d\n", i%3, at, at+i+1)
	}
	return out.String()
}

const agentsCSV = "Node_Id,Logical_Node_Id,Agent_Type,Simd_Count,Location_Id,Name\n0,0,CPU,0,0,EPYC\n" +
	"4,1,GPU,440,53504,gfx90a\n"

func rocpd(t testing.TB, dir, change string) string {
	script, err := os.ReadFile("formats/testdata/rocpd.sql")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "40_results.db")
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec("BEGIN;" + string(script) + change + "; COMMIT"); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRealDirectory(t *testing.T) {
	s := stacktest.New(t)
	sent, output, err := messages(t, Config{Host: "n1"}, testenv.Shared(t, "data/traces"))
	if err == nil || !strings.Contains(output, "mi300a/timestamps.csv: line 2: Start_Timestamp") ||
		!strings.Contains(output, "Imported 13 files with 46094 launches") ||
		!strings.Contains(output, " skipped, 1 failed") {
		t.Errorf("got %v after\n%s", err, output)
	}
	for _, file := range []string{
		"mi250-stencil/results.db", "mi250-stencil/results.stats.csv", "gfx950-aiter/results.stats.csv",
	} {
		if !strings.Contains(output, file+": skipped: ") {
			t.Errorf("%s is not skipped:\n%s", file, output)
		}
	}

	publish(s, sent...)
	s.Expect("SELECT count(*), sum(duration_ns), count(started_at) FROM kernel_launches", "46094|6349679073|63")
	s.Expect("SELECT sum(calls), sum(total_ns), bool_or(estimated) FROM job_kernels", "46094|6349679073|f")
	s.Expect(`SELECT DISTINCT node_id, pci_address FROM kernel_launches JOIN gpu_nodes USING (topology_key, node_id)
		WHERE job_id IN (SELECT job_ids[1] FROM imports WHERE format = 'rocprofv3-json')`, "2|0000:75:00.0")
}

func TestATraceAppearsWholeInAnyOrder(t *testing.T) {
	s := stacktest.New(t)
	dir := t.TempDir()
	const n = 2*schema.MaxLaunches + 5
	write(t, dir, "7_agent_info.csv", agentsCSV)
	path := write(t, dir, "7_kernel_trace.csv", kernelCSV(n, time.Hour))
	const seen = "SELECT (SELECT count(*) FROM kernel_launches WHERE job_id = '%[1]s'), " +
		"(SELECT sum(calls) FROM job_kernels WHERE job_id = '%[1]s')"
	for job, heldBack := range map[string]string{"1": ".launches", "2": ".kernel", "3": ".manifest"} {
		sent, _, err := messages(t, Config{Job: job, Host: "n1"}, path)
		s.Must(err)
		var last simulate.Message
		for i := len(sent) - 1; last.Subject == ""; i-- {
			if strings.HasSuffix(sent[i].Subject, heldBack) {
				last = sent[i]
				sent = append(sent[:i], sent[i+1:]...)
			}
		}
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(sent), func(i, j int) { sent[i], sent[j] = sent[j], sent[i] })
		publish(s, sent...)
		s.Expect(fmt.Sprintf(seen, job), "0|NULL")
		s.Expect("SELECT state FROM imports WHERE job_ids = '{"+job+"}'", "incomplete")
		publish(s, last)
		s.Expect(fmt.Sprintf(seen, job), fmt.Sprint(n, "|", n))
	}
	s.Expect("SELECT DISTINCT node_id, pid FROM kernel_launches", "4|NULL")
}

func TestRepeatsChangeNothing(t *testing.T) {
	s := stacktest.New(t)
	dir, config := t.TempDir(), Config{Job: "9", Host: "n1"}
	content := kernelCSV(schema.MaxLaunches+1, time.Hour)
	path := write(t, dir, "7_kernel_trace.csv", content)

	interrupted, left := config, 4
	interrupted.Cluster, interrupted.Out = simulate.Cluster, t.Output()
	interrupted.Publish = func(ctx context.Context, subject string, message []byte) error {
		if left--; left < 0 {
			return errors.New("the broker went away")
		}
		return bus.Publish(ctx, s.NATS, subject, message)
	}
	if err := Run(t.Context(), interrupted, []string{path}); err == nil || !strings.Contains(err.Error(), "again") {
		t.Errorf("got %v", err)
	}
	s.Wait()
	s.Expect("SELECT state, messages, landed_messages, (SELECT count(*) FROM jobs) FROM imports", "incomplete|NULL|3|0")

	load(s, config, path)
	load(s, config, write(t, t.TempDir(), "saved.csv",
		"\ufeff"+strings.NewReplacer(",", ";", "\n", "\r\n").Replace(content)))
	s.Expect("SELECT state FROM imports", "complete")
	write(t, dir, "7_agent_info.csv", agentsCSV)
	load(s, config, dir)
	load(s, config, write(t, t.TempDir(), "v1.csv", strings.Replace(content, "Agent_Id", "gpu-id", 1)))
	s.Expect("SELECT state FROM imports ORDER BY received_at", "complete", "repeat", "repeat")
	s.Expect("SELECT count(*), (SELECT sum(calls) FROM job_kernels) FROM kernel_launches", "16385|16385")
}

func TestADamagedFileSendsNothing(t *testing.T) {
	dir := t.TempDir()
	path := write(t, dir, "7_kernel_trace.csv", kernelCSV(3*schema.MaxLaunches, time.Hour)+"KERNEL_DISPATCH,1,ker")
	if sent, output, err := messages(t, Config{}, path); err == nil || len(sent) > 0 ||
		!strings.Contains(output, path+": line 49154:") {
		t.Errorf("sent %d messages and got %v after %s", len(sent), err, output)
	}
	write(t, dir, "7_kernel_trace.csv", kernelCSV(1, time.Hour))
	write(t, dir, "7_agent_info.csv", agentsCSV+"5,2,GPU")
	if sent, output, err := messages(t, Config{}, dir); err == nil || len(sent) > 0 ||
		!strings.Contains(output, "7_agent_info.csv: line 4:") {
		t.Errorf("sent %d messages and got %v after %s", len(sent), err, output)
	}
}

func TestBadFlagsAndDoubtfulFiles(t *testing.T) {
	path := write(t, t.TempDir(), "trace.csv", strings.TrimSpace(kernelCSV(2, time.Hour)))
	for want, config := range map[string]Config{
		"at most 255": {Job: strings.Repeat("7", 256)}, "future": {BootedAt: time.Now().Add(time.Hour)},
	} {
		sent, _, err := messages(t, config, path)
		if err == nil || len(sent) > 0 || !strings.Contains(err.Error(), want) {
			t.Errorf("sent %d messages and got %v, want %q", len(sent), err, want)
		}
	}
	if _, output, err := messages(t, Config{}, path); err != nil ||
		!strings.Contains(output, "warning: the last line") {
		t.Errorf("got %v after %s", err, output)
	}
}

func TestAPyTorchTraceIsNamedAfterItsHost(t *testing.T) {
	s, dir := stacktest.New(t), t.TempDir()
	const trace = `{"traceEvents": [{"ph": "X", "cat": "cuda_runtime", "name": "hipLaunchKernel", "pid": 7},
		{"ph": "X", "cat": "kernel", "name": "k", "pid": 2, "ts": 1750000000000000, "dur": 1}]}`
	load(s, Config{Job: "1"}, write(t, dir, "gpu_n1_7.1750000000.pt.trace.json", trace))
	load(s, Config{Job: "1"}, write(t, dir, "renamed.json", trace))
	load(s, Config{Job: "2"}, write(t, dir, "rank_3.1750000000.pt.trace.json", trace))
	// The trace does not say which GPU it used, which is not to say that it used none.
	s.Expect("SELECT job_id, hosts, process_count, gpus_used FROM jobs ORDER BY 1",
		"1|{gpu_n1}|1|NULL", "2|{unknown}|1|NULL")
}

func TestEnvironmentGivesJobAndVisibility(t *testing.T) {
	s := stacktest.New(t)
	sent, _, err := messages(t, Config{}, rocpd(t, t.TempDir(), ""))
	s.Must(err)
	for _, m := range sent {
		if bytes.Contains(m.Payload, []byte("hunter2")) {
			t.Errorf("%s holds a secret", m.Subject)
		}
	}
	publish(s, sent...)
	s.Expect("SELECT job_id, scheduler, hosts, rank_count FROM jobs", "812|slurm|{n1,n2}|2")
	s.Expect("SELECT node_id, hip_index, used FROM process_visibility WHERE host = 'n1' ORDER BY 1",
		"2|NULL|f", "3|0|t")
	s.Expect("SELECT start_ns, end_ns, grid FROM kernel_launches WHERE host = 'n1'",
		"9007199254740993|9007199254741000|{1024,1,1}")
}

func TestBesideALiveHost(t *testing.T) {
	s := stacktest.New(t)
	h := s.Host("n1", simulate.MI300X)
	h.Start(simulate.Process{Job: "55", Age: time.Hour})
	dir := t.TempDir()
	write(t, dir, "7_agent_info.csv", agentsCSV)
	ranAt := h.Epoch.Add(-10 * time.Minute)
	path := write(t, dir, "7_kernel_trace.csv", kernelCSV(1, h.Uptime(ranAt)))

	load(s, Config{Job: "55", Host: "n1"}, path)
	s.Expect("SELECT scheduler, wall_time, (SELECT count(*) FROM agents) FROM jobs, imports", "import|unknown|2")

	s.Collect(h)
	s.Expect("SELECT scheduler, process_count, wall_time FROM jobs, imports", "slurm|2|recorded boot")
	s.Expect(fmt.Sprintf("SELECT abs(extract(epoch FROM started_at) - %d) < 5 FROM kernel_launches", ranAt.Unix()), "t")
	s.Expect("SELECT count(*) FROM agent_history WHERE name = 'gfx90a'", "0")
	s.Expect("SELECT j.topology_key = h.topology_key FROM job_hosts j JOIN hosts h USING (host_key)", "t")

	load(s, Config{Job: "55", Host: "n1", BootedAt: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)}, path)
	s.Expect("SELECT started_at::date, wall_time FROM kernel_launches, imports", "2020-02-29|given boot")

	// The recorded boot cannot be that of a file written before it.
	old := write(t, t.TempDir(), "old.csv", kernelCSV(1, time.Hour))
	s.Must(os.Chtimes(old, time.Time{}, h.Epoch.AddDate(-1, 0, 0)))
	load(s, Config{Job: "56", Host: "n1"}, old)
	s.Expect("SELECT started_at FROM kernel_launches WHERE job_id = '56'", "NULL")
}

func TestManyProcessesAndKernels(t *testing.T) {
	s := stacktest.New(t)
	var content strings.Builder
	content.WriteString("pid,KernelName,BeginNs,EndNs\n")
	const n = maxWaitingShapes + 5000
	for i := range n {
		fmt.Fprintf(&content, "%d,kernel%d,%d,%d\n", 1+i%31, i%1999, 1000*i+1, 1000*i+3)
	}
	load(s, Config{Job: "1"}, write(t, t.TempDir(), "results.csv", content.String()))
	s.Expect("SELECT count(*), count(DISTINCT pid), count(DISTINCT kernel) FROM kernel_launches",
		fmt.Sprint(n, "|31|1999"))
	s.Expect("SELECT sum(calls), sum(total_ns) FROM job_kernels", fmt.Sprint(n, "|", 2*n))
}
