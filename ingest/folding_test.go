package ingest_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// randomTotals gives 30 kernels. Of each ten, one is never timed, one is timed on one GPU only, one is an engine's,
// and one runs in graphs too.
func randomTotals(random *rand.Rand, node int32, slowdown int64) (totals []schema.KernelTotal) {
	for i := range int64(30) {
		total := schema.KernelTotal{Kernel: kernel(i).Key(), NodeID: &node, Calls: 1000 + random.Int64N(100)}
		switch i % 10 {
		case 2:
			total.EngineID = new(int64(node % 2))
		case 3:
			total.GraphCalls = 7
		}
		if i%10 > 1 || i%10 == 1 && node == 2 {
			each := slowdown * (i*i*i + 1)
			total.Timed = 50
			total.TotalNS = new(total.Calls * each)
			total.CorrectionNS = new(total.Calls)
			for spread := range int16(5) {
				total.Buckets = append(total.Buckets, schema.Bucket(each)+3*spread)
				total.Weights = append(total.Weights, 300*random.Float32())
			}
		}
		totals = append(totals, total)
	}
	return totals
}

func kernel(i int64) schema.Kernel { return schema.Kernel{Name: fmt.Sprint("kernel ", i)} }

// probedJob stores a simulated job of four ranks that ended so long ago, of which the last is slow.
// It returns a function that sends later totals of the same processes.
func probedJob(s *stacktest.Stack, id string, ago time.Duration) (sendAgain func()) {
	h := simulate.NewHost(s.TempDir(), "host"+id, simulate.MI210, time.Now().Add(-ago))
	random := rand.New(rand.NewPCG(1, 2))
	started := int64(h.Uptime(h.Epoch.Add(-10*time.Minute)) / (10 * time.Millisecond))
	var records []schema.KernelTotals
	for rank := range 4 {
		p := schema.Process{
			ProcessID: schema.ProcessID{PID: int32(100 + rank), StartTicks: started},
			Job:       schema.Job{Scheduler: "slurm", JobID: id},
			Env:       map[string]string{"RANK": fmt.Sprint(rank)},
			OpenedKFD: true, Used: h.GPUs[rank : rank+1], EndedNS: new(int64(h.Uptime(h.Epoch))),
			TopologyHash: topologyOf(s, h),
		}
		totals := randomTotals(random, h.GPUs[rank], int64(1+rank/3))
		records = append(records, schema.KernelTotals{ProcessID: p.ProcessID, Totals: totals})
		simulate.Report(h, schema.Facts, h.Epoch, p)
		simulate.Report(h, schema.Facts, h.Epoch, schema.ProbeSession{ProcessID: p.ProcessID, Finished: true})
		simulate.Report(h, schema.Facts, h.Epoch, schema.Device{ProcessID: p.ProcessID, API: "hip"})
	}
	for i := range int64(30) {
		simulate.Report(h, schema.Facts, h.Epoch, kernel(i))
	}

	send := func() {
		simulate.Report(h, schema.Facts, h.Epoch, records...)
		s.Must(h.Publish(s.Context(), s.NATS))
		s.Wait()
	}
	send()
	return send
}

func topologyOf(s *stacktest.Stack, h *simulate.Host) *string {
	topology, agents, err := collector.Describe(collector.Config{Root: h.Root, Host: h.Name})
	s.Must(err)
	simulate.Report(h, schema.Facts, h.Epoch, agents...)
	simulate.Report(h, schema.Facts, h.Epoch, topology)
	return &topology.Hash
}

func TestFoldingChangesNothingAboutAJob(t *testing.T) {
	s := stacktest.New(t)
	sendAgain := probedJob(s, "1", 10*24*time.Hour)
	probedJob(s, "2", time.Hour)
	const kept = `SELECT v::text FROM job_kernels v UNION ALL SELECT v::text FROM kernel_daily v
		UNION ALL SELECT v::text FROM job_findings v UNION ALL SELECT v::text FROM job_verdicts v
		UNION ALL SELECT v::text FROM gpu_pace v UNION ALL SELECT v::text FROM job_engines v
		UNION ALL SELECT v::text FROM job_visibility v ORDER BY 1`
	const detail = `SELECT job_id, count(*), bool_or(folded),
			(SELECT count(calls) FROM probe_sessions WHERE job_id = k.job_id),
			(SELECT count(DISTINCT pid) FROM device_properties WHERE job_id = k.job_id)
		FROM process_kernels k GROUP BY 1 ORDER BY 1`
	s.Expect("SELECT job_id FROM job_findings WHERE code = 'STRAGGLER' ORDER BY 1", "1", "2")
	s.Expect(detail, "1|120|f|4|4", "2|120|f|4|4")
	before := s.Rows(kept)

	s.Ingest(ingest.Config{FoldDays: 7})
	s.Ingest(ingest.Config{FoldDays: 7})
	s.Eventually(detail, "1|68|t|0|0", "2|120|f|4|4")
	s.Expect(kept, before...)

	sendAgain()
	s.Expect(kept, before...)
	s.Upgrade("facts")
	s.Wait()
	s.Expect(kept, before...)
}
