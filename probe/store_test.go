package probe_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

func TestLongKernelsAndGapsAreStoredExactly(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	h := s.Host("node", simulate.MI210)
	times := []int64{0, 1, 1 << 15, 1<<16 - 1, 1 << 16, 1<<31 - 1, 1 << 31, 1<<32 + 5, 86_400_000_000_007, 3}
	simulate.Report(h, schema.Detail, time.Now(), schema.Launches{
		ProcessID:  h.Start(simulate.Process{Job: "1"}),
		OriginNS:   1e18,
		WallClock:  true,
		Shapes:     make([]schema.Shape, 1),
		Shape:      make([]int16, len(times)+1),
		StartNS:    append(times, -7e9),
		DurationNS: append(times, 9),
		QueuedNS:   append(times, 9),
		SubmitNS:   append(times, 9),
	})
	s.Collect(h)
	want := []string{"-7000000000|9|9|9"}
	for _, ns := range slices.Sorted(slices.Values(times)) {
		want = append(want, fmt.Sprintf("%[1]d|%[1]d|%[1]d|%[1]d", ns))
	}
	s.Expect(`SELECT start_ns - 1e18::bigint, duration_ns, start_ns - queued_ns, submit_time_ns
		FROM kernel_launches ORDER BY start_ns`, want...)
}

// Simulated: one rank calls a kernel 980 times for 1 µs, and another 20 times for 1 ms.
func TestPercentilesWeighTheHistogramsOfAllRanks(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	h := s.Host("node", simulate.MI210)
	runs := []simulate.EngineRun{{Executions: 980, Each: time.Microsecond}, {Executions: 20, Each: time.Millisecond}}
	for rank, run := range runs {
		run.Kernel = "k"
		h.Execute(h.Start(simulate.Process{Job: "1", Rank: rank}), rank, run)
	}
	s.Collect(h)
	s.Expect("SELECT calls, mean_ns, abs(p50_ns / 1e3 - 1) < 0.022, abs(p99_ns / 1e6 - 1) < 0.022 FROM job_kernels",
		"1000|20980|t|t")
}

const kernelsInJob = 200

// simulatedLaunches is a full record of a training step's kernels, each of 5 to 500 µs with 10% of jitter,
// on a busy stream.
func simulatedLaunches(process schema.ProcessID, random *rand.Rand, opencl bool) schema.Launches {
	l := schema.Launches{ProcessID: process, OriginNS: 1.8e18 + random.Int64N(1e15), WallClock: true}
	for k := range int64(kernelsInJob) {
		l.Shapes = append(l.Shapes, schema.Shape{
			Kernel: kernel(k).Key(),
			NodeID: new(int32(2)),
			Stream: new(uint64(1)),
			Grid:   []int64{256 * k, 1, 1},
			Block:  []int64{256, 1, 1},
		})
	}
	var start int64
	for i := range schema.MaxLaunches {
		k := i % kernelsInJob
		typical := 5000 * float64(1+k*k*k/80000)
		duration := int64(typical * (1 + random.Float64()/10))
		queued := 2e6 + random.Int64N(20e6)

		l.Shape = append(l.Shape, int16(k))
		l.StartNS = append(l.StartNS, start)
		l.DurationNS = append(l.DurationNS, duration)
		l.QueuedNS = append(l.QueuedNS, queued)
		if opencl {
			l.SubmitNS = append(l.SubmitNS, queued-random.Int64N(50_000))
		}
		start += duration + 2000 + random.Int64N(2000)
	}
	return l
}

// sized makes a benchmark a tenth of its size under -short.
func sized(n int) int {
	if testing.Short() {
		return n / 10
	}
	return n
}

func kernel(k int64) schema.Kernel {
	return schema.Kernel{Name: fmt.Sprint("_Z6kernelILi", k, "EEvPf")}
}

func publishLaunches(s *stacktest.Stack, h *simulate.Host, process schema.ProcessID, records int) {
	record := simulatedLaunches(process, rand.New(rand.NewPCG(1, 2)), false)
	for range records {
		simulate.Report(h, schema.Detail, time.Now(), record)
		s.Must(h.Publish(s.Context(), s.NATS))
	}
}

// BenchmarkLandLaunches compares the path from publish to commit with binary COPY of one indexed row a launch.
// Both start from bytes that are already encoded.
func BenchmarkLandLaunches(b *testing.B) {
	for _, api := range []string{"hip", "opencl"} {
		b.Run(api, func(b *testing.B) {
			records, copied := sized(600), sized(120)
			s := stacktest.New(b)
			h := s.Host("node", simulate.MI300X)
			process := h.Start(simulate.Process{Job: "1"})
			random := rand.New(rand.NewPCG(1, 2))
			s.Collect(h)
			const copyHeader = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"
			rows := append(make([]byte, 0, 128*copied*schema.MaxLaunches), copyHeader...)
			for i := range records {
				record := simulatedLaunches(process, random, api == "opencl")
				simulate.Report(h, schema.Detail, time.Now(), record)
				if i < copied {
					rows = appendRows(rows, record, int64(i))
				}
			}
			s.Exec(`CREATE TABLE baseline (process bigint, kernel bigint, start bigint, duration bigint, queued bigint,
				node int, stream int, grid_x int, grid_y int, grid_z int, block_x int, block_y int, block_z int);
				CREATE INDEX ON baseline (process, start)`)
			s.Exec("CHECKPOINT")
			runtime.GC()
			began := time.Now()
			spent := cpuSeconds(s)
			const copyRows = "COPY baseline FROM STDIN (FORMAT binary)"
			_, err := s.Admin.PgConn().CopyFrom(b.Context(), bytes.NewReader(rows), copyRows)
			s.Must(err)
			copyRate := float64(copied*schema.MaxLaunches) / time.Since(began).Seconds()
			copyCPU := (cpuSeconds(s) - spent) / float64(copied)

			s.Exec("CHECKPOINT")
			spent = cpuSeconds(s)
			b.ResetTimer()
			s.Must(h.Publish(b.Context(), s.NATS))
			s.Wait()
			b.StopTimer()
			rate := float64(records*schema.MaxLaunches) / b.Elapsed().Seconds()
			b.ReportMetric(copyCPU/((cpuSeconds(s)-spent)/float64(records)), "x-COPY-by-CPU")

			var launches, size float64
			s.Must(s.Admin.QueryRow(b.Context(), `SELECT (SELECT sum(launches) FROM ledger.launches),
				sum(pg_total_relation_size(relid)) FROM pg_partition_tree('ledger.launches')`).Scan(&launches, &size))
			equal(b, "launches stored", int(launches), records*schema.MaxLaunches)
			b.ReportMetric(rate/1e6, "M-launches/s")
			b.ReportMetric(copyRate/1e6, "M-COPY-rows/s")
			b.ReportMetric(rate/copyRate, "x-COPY")
			b.ReportMetric(size/launches, "bytes/launch")
		})
	}
}

func appendRows(rows []byte, l schema.Launches, process int64) []byte {
	be := binary.BigEndian
	for i, index := range l.Shape {
		shape := l.Shapes[index]
		rows = be.AppendUint16(rows, 13)
		for _, n := range []int64{process, shape.Kernel, l.OriginNS + l.StartNS[i], l.DurationNS[i], l.QueuedNS[i]} {
			rows = be.AppendUint64(be.AppendUint32(rows, 8), uint64(n))
		}
		for _, n := range slices.Concat([]int64{2, 1}, shape.Grid, shape.Block) {
			rows = be.AppendUint32(be.AppendUint32(rows, 4), uint32(n))
		}
	}
	return rows
}

// BenchmarkIngesterMemory is the peak resident memory of `gpuledger ingest` while it works off a backlog of launches.
func BenchmarkIngesterMemory(b *testing.B) {
	for _, records := range []int{sized(300), sized(3000)} {
		b.Run(fmt.Sprint(records, "-messages"), func(b *testing.B) {
			s := stacktest.Idle(b)
			s.Ingest(ingest.Config{})() // makes the streams
			publishLaunches(s, s.Host("node", simulate.MI300X), schema.ProcessID{PID: 1}, records)
			cmd := exec.CommandContext(b.Context(), stacktest.Binary(b), "ingest",
				"--nats-url", s.NATSURL, "--database-url", s.URL(local.Ingester))
			b.ResetTimer()
			s.Must(cmd.Start())
			s.Wait()
			b.StopTimer()
			b.ReportMetric(peakMB(s, cmd), "peak-MB")
		})
	}
}

// BenchmarkTopKernels asks for one job's top kernels, with 100 million launches of 12 jobs of 8 ranks stored.
func BenchmarkTopKernels(b *testing.B) {
	const jobs, ranks = 12, 8
	records := sized(64)
	s := stacktest.New(b)
	h := s.Host("node", simulate.MI300X)
	for k := range int64(kernelsInJob) {
		simulate.Report(h, schema.Facts, time.Now(), kernel(k))
	}
	for i := range jobs * ranks {
		process := h.Start(simulate.Process{Job: fmt.Sprint(i / ranks), Rank: i % ranks})
		launches := simulatedLaunches(process, rand.New(rand.NewPCG(1, 2)), false)
		simulate.Report(h, schema.Facts, time.Now(), totalsOf(launches, int64(records)))
		publishLaunches(s, h, process, records)
		if i%ranks == 0 {
			s.Wait()
		}
	}
	s.Collect(h)
	s.Exec("ANALYZE")
	b.ResetTimer()
	var times []float64
	session := int(s.Reader.PgConn().PID())
	spent := s.CPU(session).Seconds()
	for job := range jobs {
		began := time.Now()
		top := s.Rows(`SELECT kernel, calls, total_ns, mean_ns, p50_ns, p99_ns, share
			FROM job_kernels WHERE job_id = $1 ORDER BY total_ns DESC LIMIT 10`, fmt.Sprint(job))
		times = append(times, time.Since(began).Seconds()*1000)
		equal(b, "rows", len(top), 10)
	}
	b.ReportMetric((s.CPU(session).Seconds()-spent)*1000/jobs, "mean-CPU-ms")
	slices.Sort(times)
	b.ReportMetric(times[jobs/2], "median-ms")
	b.ReportMetric(times[jobs-1], "worst-ms")
	b.ReportMetric(float64(jobs*ranks*records*schema.MaxLaunches)/1e6, "M-launches")
}

// totalsOf is what the probe would report after the launches had been repeated so many times.
// Each histogram is spread over two doublings, as that of a kernel with several shapes is.
func totalsOf(l schema.Launches, times int64) schema.KernelTotals {
	totals := make([]schema.KernelTotal, len(l.Shapes))
	for i, shape := range l.Shapes {
		totals[i] = schema.KernelTotal{Kernel: shape.Kernel, NodeID: shape.NodeID, TotalNS: new(int64)}
	}
	for i, index := range l.Shape {
		t := &totals[index]
		bucket := schema.Bucket(l.DurationNS[i]) + int16(i/kernelsInJob%32-16)
		t.Calls += times
		t.Timed += times
		*t.TotalNS += times * l.DurationNS[i]
		if !slices.Contains(t.Buckets, bucket) {
			t.Buckets = append(t.Buckets, bucket)
			t.Weights = append(t.Weights, 0)
		}
		t.Weights[slices.Index(t.Buckets, bucket)] += float32(times)
	}
	return schema.KernelTotals{ProcessID: l.ProcessID, Totals: totals}
}

// BenchmarkReadLaunches is the database's CPU time for ad-hoc queries over a million single launches of one job.
func BenchmarkReadLaunches(b *testing.B) {
	const records = 64
	s := stacktest.New(b)
	h := s.Host("node", simulate.MI300X)
	publishLaunches(s, h, h.Start(simulate.Process{Job: "1"}), records)
	s.Collect(h)
	for name, query := range map[string]string{
		"durations": "SELECT kernel, max(duration_ns) FROM kernel_launches WHERE job_id = '1' GROUP BY kernel",
		"all-times": "SELECT * FROM kernel_launches WHERE job_id = '1' ORDER BY queued_ns LIMIT 10",
	} {
		b.Run(name, func(b *testing.B) {
			session := int(s.Reader.PgConn().PID())
			spent := s.CPU(session).Seconds()
			for b.Loop() {
				s.Rows(query)
			}
			spent = s.CPU(session).Seconds() - spent
			b.ReportMetric(spent*1e9/float64(b.N*records*schema.MaxLaunches), "CPU-ns/launch")
		})
	}
}
