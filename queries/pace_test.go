package queries_test

import (
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestPaceFollowsAJobsStart(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	h := s.Host("a", simulate.MI210)
	for rank := range 2 {
		id := h.Start(simulate.Process{Job: "1", Rank: rank, Uses: []int{rank}, Age: time.Minute})
		h.Launch(id, rank, simulate.Timing{Kernel: "gemm", Calls: 100, Timed: 100, Each: time.Millisecond})
	}
	s.Collect(h)
	const starts = `SELECT j.started_at < now() - interval '50 minutes', p.started_at = j.started_at
		FROM gpu_pace p JOIN jobs j USING (job_key)`
	s.Expect(starts, "f|t", "f|t")

	// The host of the job's script reports late.
	late := s.Host("b", simulate.MI210)
	late.Start(simulate.Process{Job: "1", Rank: 2, Age: time.Hour})
	s.Collect(late)
	s.Expect(starts, "t|t", "t|t")
}
