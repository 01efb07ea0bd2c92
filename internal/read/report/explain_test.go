package report_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/report"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestExplain(t *testing.T) {
	s := stacktest.New(t)
	env := simulate.Env{
		"ROCR_VISIBLE_DEVICES": "2,1,0", "HIP_VISIBLE_DEVICES": "1,5", "GPU_DEVICE_ORDINAL": "0",
		"HIP_VISIBLE_DEVICE": "2",
	}
	h := s.Host("host", simulate.MI210)
	h.Start(simulate.Process{Job: "1", Granted: simulate.Span(4, 7), Accessible: simulate.Span(4, 7), Env: env})
	s.Collect(h)
	explain := func(plan report.Plan) string {
		e, err := report.Explain(t.Context(), s.Reader, plan)
		if err != nil {
			return err.Error()
		}
		return written(t, e, "text")
	}

	const columns = "SELECT node_id, granted, accessible, hsa_index, hip_index, opencl_index, isa, " +
		"hidden_by, opencl_hidden_by FROM "
	foretold := s.Rows(columns+"explain_visibility('host', $1, '4-7')", env)
	happened := s.Rows(columns + "process_visibility ORDER BY node_id")
	if len(happened) != 8 || !slices.Equal(foretold, happened) {
		t.Errorf("explain foretold %q, and the job saw %q", foretold, happened)
	}
	holds(t, explain(report.Plan{Grant: "4, 5-7", Env: env}), "Of 8 GPUs, HSA would see 3, HIP 1 and OpenCL 1",
		`4 6 0000:85:00.0 true 2 - - HIP_VISIBLE_DEVICES="1,5" ends at "5"`,
		"5 7 0000:a5:00.0 true 1 0 - gfx90a:sramecc+:xnack-; for OpenCL,",
		"keep it from the other 4", "depends on HIP_VISIBLE_DEVICE.")
	holds(t, explain(report.Plan{Grant: "4", Unconfined: true}), "HSA would see 8", "0 2 0000:05:00.0 false 0 0 0")

	s.Collect(s.Host("second", simulate.MI210))
	for want, plan := range map[string]report.Plan{
		"name a host. Some hosts: host, second":                            {},
		`no topology is known for host "SECO". Some hosts: second`:         {Host: "SECO"},
		`"7-8" is not a list of the host's GPUs. Its GRES indexes are 0-7`: {Host: "host", Grant: "7-8"},
		`"latest" is not a ROCm release`:                                   {Host: "host", Release: "latest"},
	} {
		holds(t, fmt.Sprint(explain(plan)), want)
	}
}
