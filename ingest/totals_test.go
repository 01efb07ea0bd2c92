package ingest_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

const percentiles = "SELECT job_id, kernel, p50_ns, p99_ns FROM job_kernels ORDER BY 1, 2"

// Rows of release 0.1 have their histograms in the totals, and a job that runs across an upgrade has both forms.
func TestPackedHistogramsGiveTheSamePercentiles(t *testing.T) {
	s := stacktest.New(t)
	h := s.Host("node", simulate.MI210)
	random := rand.New(rand.NewPCG(1, 2))
	var records []schema.KernelTotals
	for rank := range 2 {
		record := schema.KernelTotals{ProcessID: h.Start(simulate.Process{Job: "1", Rank: rank})}
		for i := range int64(50) {
			total := schema.KernelTotal{Kernel: kernel(i).Key(), Calls: 1}
			scale := math.Pow(10, float64(i%12-2))
			for range i % 9 {
				total.Buckets = append(total.Buckets, int16(random.IntN(600)))
				total.Weights = append(total.Weights, float32(scale*random.Float64()))
			}
			record.Totals = append(record.Totals, total)
			simulate.Report(h, schema.Facts, h.Epoch, kernel(i))
		}
		records = append(records, record)
	}
	simulate.Report(h, schema.Facts, h.Epoch, records...)
	s.Collect(h)
	s.Expect("SELECT count(*), count(p50_ns), count(DISTINCT p99_ns) > 30 FROM job_kernels", "50|44|t")
	packed := s.Rows(percentiles)

	for _, record := range records {
		for i, total := range record.Totals {
			_, err := s.Admin.Exec(t.Context(), `
				UPDATE ledger.kernel_totals SET histograms = NULL, totals[$2].buckets = $3, totals[$2].weights = $4
				WHERE process_key = (SELECT process_key FROM ledger.process WHERE pid = $1)`,
				record.PID, i+1, total.Buckets, total.Weights)
			s.Must(err)
		}
		s.Expect(percentiles, packed...)
	}
}

func TestAHistogramThatCannotBeTrueFailsNoQuery(t *testing.T) {
	s := stacktest.New(t)
	h := s.Host("node", simulate.MI210)
	report := func(job string, buckets []int16, weights ...float32) {
		total := schema.KernelTotal{Calls: 1, Buckets: buckets, Weights: weights}
		simulate.Report(h, schema.Facts, h.Epoch,
			schema.KernelTotals{ProcessID: h.Start(simulate.Process{Job: job}), Totals: []schema.KernelTotal{total}})
	}
	report("1", []int16{-5, math.MaxInt16}, 9, 1)
	report("2", []int16{1, 2, 3}, float32(math.NaN()), -1, 0)
	report("3", []int16{160, 320}, float32(math.Inf(1)), 1)
	report("4", []int16{1, 2}, 1)
	s.Collect(h)

	s.Expect("SELECT job_id, p50_ns, round(log(2, p99_ns)) FROM job_kernels ORDER BY 1",
		"1|1|63", "2|NULL|NULL", "3|1046|10")
	s.Expect("SELECT reason FROM quarantine", "malformed: a histogram of 2 buckets has 1 weights")
}
