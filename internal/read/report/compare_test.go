package report_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestCompare(t *testing.T) {
	s := stacktest.New(t)
	before, after := s.Host("before", simulate.MI300X), s.Host("after", simulate.MI250X)
	start := func(
		h *simulate.Host, id string, gpu int, release string, env simulate.Env, engine int64, gemm time.Duration,
	) {
		process := h.Start(simulate.Process{
			Job: id, Granted: []int{gpu}, Accessible: []int{gpu}, Uses: []int{gpu}, Env: env,
			Maps: []string{"/opt/rocm-" + release + "/lib/libamdhip64.so.6"},
		})
		h.Execute(process, gpu,
			simulate.EngineRun{Engine: engine, Kernel: "gemm", Executions: 100, Each: gemm},
			simulate.EngineRun{Engine: simulate.HipBLASLt, Kernel: "steady", Executions: 100, Each: time.Millisecond})
	}
	start(before, "1", 0, "6.4.1", simulate.Env{"HSA_ENABLE_SDMA": ""}, simulate.MIOpen, time.Millisecond)
	start(before, "2", 1, "6.4.1", simulate.Env{"HSA_ENABLE_SDMA": ""}, simulate.MIOpen, 1020*time.Microsecond)
	start(after, "3", 0, "6.2.4", simulate.Env{"HSA_XNACK": "1"}, simulate.MIOpenDeterministic, 4*time.Millisecond)
	s.Collect(before, after)
	compare := func(this, other string) string {
		c, err := report.Compare(t.Context(), s.Reader, find(s, this), find(s, other))
		s.Must(err)
		return written(t, c, "text")
	}

	holds(t, compare("2", "1"), "Nothing that was recorded differs")
	text := compare("3", "1")
	holds(t, text, "Job 3 against 1", `environment HSA_ENABLE_SDMA - ""`, `environment HSA_XNACK "1" -`,
		"hardware model MI250X MI300X", "firmware microcode 92 177",
		"runtime ISA gfx90a:sramecc+:xnack+ gfx942:sramecc+:xnack-", "runtime ROCm 6.2.4 6.4.1",
		"engine MIOPEN_ENGINE - ran", "engine MIOPEN_ENGINE_DETERMINISTIC ran -", "4 ms 1 ms 4.00 gemm")
	holds(t, text, "hardware compute mode ? SPX")
	for _, same := range []string{"SLURM_JOB_ID", "steady", "HIPBLASLT", "driver"} {
		if strings.Contains(text, same) {
			t.Errorf("%s is no difference:\n%s", same, text)
		}
	}
}
