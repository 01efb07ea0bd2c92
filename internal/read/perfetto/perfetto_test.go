package perfetto_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/importer"
	"github.com/gpuledger/gpuledger/internal/read/perfetto"
	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/text/tracejson"
	"github.com/gpuledger/gpuledger/schema"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func traceOf(s *stacktest.Stack, id string, out io.Writer) error {
	db := s.Connect(local.Reader)
	job, err := report.Find(s.Context(), db, id, "")
	s.Must(err)
	return perfetto.Write(s.Context(), out, db, job)
}

func load(s *stacktest.Stack, job string, text []byte) error {
	publish := func(ctx context.Context, subject string, message []byte) error {
		return bus.Publish(ctx, s.NATS, subject, message)
	}
	var said bytes.Buffer
	config := importer.Config{
		Cluster: simulate.Cluster, Job: job, Publish: publish, Stdin: bytes.NewReader(text), Out: &said, Errors: &said,
	}
	if err := importer.Run(s.Context(), config, []string{"-"}); err != nil {
		return fmt.Errorf("%w: %s", err, &said)
	}
	s.Wait()
	return nil
}

// launch reports simulated launches on two streams. Those of the second overlap, and one has an unknown GPU.
func launch(h *simulate.Host, id schema.ProcessID, gpu, count int) {
	kernels := []schema.Kernel{{Name: "_Z4gemmPfi"}, {Name: "a \"name\"\x1b[2J\u009b"}}
	launches := schema.Launches{
		ProcessID: id, OriginNS: h.Epoch.Add(-time.Minute).UnixNano() + 789, WallClock: true,
		Shapes: []schema.Shape{
			{
				Kernel: kernels[0].Key(), NodeID: &h.GPUs[gpu], Stream: new(uint64(0)),
				Grid: []int64{1 << 33, 2, 1}, Block: []int64{256, 1, 1},
			},
			{Kernel: kernels[1].Key(), NodeID: &h.GPUs[gpu], Stream: new(uint64(1<<64 - 1)), Grid: []int64{64}},
			{Kernel: kernels[0].Key(), Stream: new(uint64(3))},
		},
	}
	for i := range count {
		launches.Shape = append(launches.Shape, int16(min(i%2+2*(i/(count-1)), 2)))
		launches.StartNS = append(launches.StartNS, int64(i*1001))
		launches.DurationNS = append(launches.DurationNS, int64(i%2*3003))
	}
	simulate.Report(h, schema.Facts, h.Epoch, kernels...)
	simulate.Report(h, schema.Detail, h.Epoch, launches)
}

// twoRanks runs job 1 on two hosts, and resets one of its cards.
func twoRanks(t testing.TB, launches int) *stacktest.Stack {
	s := stacktest.New(t)
	hosts := []*simulate.Host{s.Host("a", simulate.MI210), s.Host("b", simulate.MI210)}
	for rank, h := range hosts {
		id := h.Start(simulate.Process{Job: "1", Rank: rank, Granted: []int{rank}, Uses: []int{rank}, Age: time.Hour})
		for left := launches; left > 0; left -= schema.MaxLaunches {
			launch(h, id, rank, min(left, schema.MaxLaunches))
		}
	}
	hosts[1].LogReset(hosts[1].Epoch.Add(-30*time.Second), 1)
	hosts[0].Start(simulate.Process{Job: "2"})
	s.Collect(hosts...)
	return s
}

func expectSameLaunches(s *stacktest.Stack, job, again string, count int) {
	const of = `SELECT host, pid, rank, node_id, stream, kernel, symbol, start_ns, duration_ns, grid, block
		FROM kernel_launches WHERE job_id = '%s'`
	s.Expect(fmt.Sprintf("SELECT count(*) FROM ("+of+" INTERSECT ALL "+of+") same", job, again), fmt.Sprint(count))
	s.Expect(fmt.Sprintf("SELECT count(*) FROM ("+of+") all_of_it", again), fmt.Sprint(count))
}

func TestATraceHasItsTracksAndIsReadBack(t *testing.T) {
	t.Parallel()
	s := twoRanks(t, 11)
	var text bytes.Buffer
	s.Must(traceOf(s, "1", &text))
	if strings.ContainsAny(text.String(), "\x1b\u009b") {
		t.Error("a kernel's name could act on a terminal")
	}

	var file struct {
		TraceEvents []tracejson.Event[struct{ Name string }]
	}
	s.Must(json.Unmarshal(text.Bytes(), &file))
	names := map[int]string{}
	ends := map[int]float64{}
	var shown []string
	for _, e := range file.TraceEvents {
		if e.Phase == tracejson.Metadata {
			names[max(e.PID, e.TID)] = e.Args.Name
			continue
		}
		ts, _ := strconv.ParseFloat(string(e.TS), 64)
		dur, _ := strconv.ParseFloat(string(e.Dur), 64)
		if ts < ends[e.TID] {
			t.Errorf("Perfetto would drop %+v", e)
		}
		ends[e.TID] = ts + dur
		process, _, _ := strings.Cut(names[e.PID], " pid")
		shown = append(shown, fmt.Sprintf("%s / %s / %.14s", process, names[e.TID], e.Name))
	}
	for _, want := range []string{
		"rank 0 on a / GPU 2, stream 0 / gemm(float*, i",
		"rank 1 on b / GPU 3, stream 0 / gemm(float*, i",
		"rank 1 on b / GPU ?, stream 3 / gemm(float*, i",
		"Findings and events / findings / HARDWARE_FAULT",
		"Findings and events / b 0000:25:00.0 / reset_began",
	} {
		if !slices.Contains(shown, want) {
			t.Errorf("%q is not among:\n%s", want, strings.Join(shown, "\n"))
		}
	}

	s.Must(load(s, "again", text.Bytes()))
	expectSameLaunches(s, "1", "again", 22)
}

func TestLaunchesOnAClockOfTheirOwnAreReadBack(t *testing.T) {
	t.Parallel()
	first, second := stacktest.New(t), stacktest.New(t)
	const csv = "KernelName,gpu-id,queue-id,pid,grd,wgr,BeginNs,EndNs\n" +
		"k,0,1,7,64,64,5000000123,5000000456\nk,0,1,7,64,64,6000000001,6000000002\n"
	first.Must(load(first, "1", []byte(csv)))
	var text bytes.Buffer
	first.Must(traceOf(first, "1", &text))
	second.Must(load(second, "1", text.Bytes()))
	second.Expect("SELECT pid, start_ns, end_ns, grid, started_at FROM kernel_launches ORDER BY 2",
		"7|5000000123|5000000456|{64}|NULL", "7|6000000001|6000000002|{64}|NULL")

	for want, damaged := range map[string]string{
		"cut short":                       text.String()[:text.Len()-20],
		"has version 2":                   strings.Replace(text.String(), `"version":1`, `"version":2`, 1),
		"comes before the process_name":   strings.ReplaceAll(text.String(), "process_name", "other"),
		"impossible host, host_pid or or": strings.Replace(text.String(), `"host_pid":7`, `"host_pid":-7`, 1),
	} {
		if err := load(second, "2", []byte(damaged)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAJobWithNoLaunchesGivesNoFile(t *testing.T) {
	t.Parallel()
	var text bytes.Buffer
	err := traceOf(twoRanks(t, 0), "2", &text)
	if err == nil || !strings.Contains(err.Error(), "none of its launches is stored") || text.Len() > 0 {
		t.Errorf("%v after %s", err, &text)
	}
}

func BenchmarkTrace(b *testing.B) {
	const launches = 1 << 20
	s := twoRanks(b, launches/2)
	for b.Loop() {
		s.Must(traceOf(s, "1", io.Discard))
	}
	b.ReportMetric(float64(b.N*launches)/b.Elapsed().Seconds(), "launches/s")
}
