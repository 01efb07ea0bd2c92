package collector_test

import (
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
)

func TestChainSaysWhereItBroke(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	for job, p := range map[string]simulate.Process{
		"1": {Accessible: []int{0}},
		"2": {Env: simulate.Env{"ROCR_VISIBLE_DEVICES": "0"}},
		"3": {Env: simulate.Env{"HIP_VISIBLE_DEVICES": "", "CUDA_VISIBLE_DEVICES": "1"}},
		"4": {Env: simulate.Env{"ROCR_VISIBLE_DEVICES": "1,2", "CUDA_VISIBLE_DEVICES": "2,3"}},
		"5": {Env: simulate.Env{"HSA_OVERRIDE_GFX_VERSION": "gfx90a"}},
		"6": {Env: simulate.Env{"HIP_VISIBLE_DEVICES": "GPU-,1"}, Maps: []string{
			"/opt/rocm/lib/libhsa-runtime64.so.1.13.60100",
		}},
		"7": {Env: simulate.Env{"HIP_VISIBLE_DEVICES": "GPU-,1", "HSA_XNACK": "1"}},
		"8": {Env: simulate.Env{"HIP_VISIBLE_DEVICES": "0"}, Uses: []int{1}},
		"9": {Env: simulate.Env{"HIP_VISIBLE_DEVICES": "1"}, NoDriver: true},
	} {
		p.Job = job
		h.Start(p)
	}
	for rank := range 2 {
		h.Start(simulate.Process{
			Job: "10", Rank: rank, Granted: []int{0, 1, 2}, Accessible: []int{0, 1, 2}, Uses: []int{rank},
			Env: simulate.Env{"ROCR_VISIBLE_DEVICES": simulate.List([]int{rank})}})
	}
	h.Start(simulate.Process{Job: "10", Step: "batch", Granted: []int{0, 1, 2}, NoDriver: true})
	s.Collect(h)

	s.Expect("SELECT job_id, accessible, hsa_index, hip_index, basis, hidden_by "+
		"FROM process_visibility WHERE node_id = 3 AND job_id <> '10' ORDER BY 1",
		"1|f|NULL|NULL|inferred|the device cgroup does not let the process open it",
		`2|t|NULL|NULL|inferred|ROCR_VISIBLE_DEVICES="0" does not select it`,
		"3|t|1|NULL|inferred|HIP_VISIBLE_DEVICES is set but empty, which hides every GPU",
		`4|t|0|NULL|inferred|CUDA_VISIBLE_DEVICES="2,3" ends at "2", which is out of range: the 2 GPUs left are numbered 0 to 1`,
		`5|t|NULL|NULL|inferred|HSA_OVERRIDE_GFX_VERSION="gfx90a" is not MAJOR.MINOR.STEP, so the runtime fails to start`,
		`6|t|1|NULL|inferred|HIP_VISIBLE_DEVICES="GPU-,1" ends at "GPU-", which is a UUID, and ROCm before 6.2 takes only numbers here`,
		"7|t|1|1|inferred|NULL",
		"8|t|1|NULL|overruled|NULL",
		"9|NULL|NULL|NULL|inferred|NULL")
	s.Expect("SELECT job_id, isa FROM job_visibility WHERE node_id = 2 AND job_id IN ('2', '7') ORDER BY 1",
		"2|gfx90a:sramecc+:xnack-", "7|gfx90a:sramecc+:xnack+")
	s.Expect("SELECT node_id, granted, accessible, hip_index, seen_by, used_by_ranks, hidden_by "+
		"FROM job_visibility WHERE job_id = '10' ORDER BY 1 LIMIT 4",
		"2|t|t|0|1|0|NULL", "3|t|t|0|1|1|NULL", `4|t|t|NULL|0|NULL|ROCR_VISIBLE_DEVICES="0" does not select it`,
		"5|f|f|NULL|0|NULL|the device cgroup does not let the process open it")
}
