package simulate

import (
	"time"

	"github.com/gpuledger/gpuledger/schema"
)

// codeScenes has the jobs whose binaries, CU masks and engines are of interest.
var codeScenes = []scene{
	{
		model: MI300X, hosts: []string{"sim-mi300x-code"},
		findings: map[string][]string{
			"4401": {"ISA_MISMATCH"},
			"4402": {"CU_MASKED"},
			"4403": {"ENGINE_UNEXPECTED"},
			"4404": nil,
		},
		play: func(hosts []*Host) {
			h := hosts[0]
			playOldBuild(h)
			playForgottenMask(h)
			playSplitEngines(h)
			playWellBuilt(h)
		},
	},
}

// A solver built for the site's older MI250X lands on an MI300X.
func playOldBuild(h *Host) {
	job := confined("4401", "cfd-solver", "user3", "fluids", 2*time.Minute, 0)
	job.Uses = []int{0}
	job.Command = "solver"
	job.Busy = 1
	h.Load(h.Start(job), Program("/home/user3/bin/solver", "gfx90a:xnack+", "gfx90a:xnack-"),
		Built("/opt/rocm-6.4.1/lib/librocfft.so.0", "compressed bundle", "gfx90a", "gfx942"))
}

// A mask left over from a scaling study keeps 32 of 304 CUs, and HIP still reports them all.
func playForgottenMask(h *Host) {
	job := confined("4402", "finetune", "user2", "vision", 50*time.Minute, 1)
	job.Env["HSA_CU_MASK"] = "0:0-31"
	h.startRanks(job, 0)
}

// One of four ranks was told to prefer the slower, deterministic convolutions.
func playSplitEngines(h *Host) {
	for rank, gpu := range Span(4, 7) {
		job := confined("4403", "diffusion", "user2", "vision", 40*time.Minute, Span(4, 7)...)
		job.Rank = rank
		job.Uses = []int{gpu}
		job.Maps = HipDNN("libmiopen_plugin.so", "libhip_kernel_provider.so", "libhipblaslt_plugin.so")
		job.Env["HIP_VISIBLE_DEVICES"] = List([]int{rank})
		convolution := EngineRun{MIOpen, "igemm_fwd_nhwc_bf16", 900_000, 410 * time.Microsecond}
		if rank == 3 {
			job.Env["HIPDNN_HEUR_FALLBACK_ENGINE_ORDER"] = "MIOPEN_ENGINE_DETERMINISTIC,ASM_SDPA_ENGINE"
			convolution = EngineRun{MIOpenDeterministic, "naive_conv_fwd_nhwc_bf16", 900_000, 1650 * time.Microsecond}
		}
		attention := EngineRun{ASMAttention, "fmha_fwd_hd128_bf16", 300_000, 620 * time.Microsecond}
		h.Execute(h.Start(job), gpu, convolution, attention)
	}
}

// A healthy server, whose binaries load in every way there is and whose two streams share the GPU by mask.
func playWellBuilt(h *Host) {
	job := confined("4404", "inference", "user1", "language", 90*time.Minute, 2)
	job.Uses = []int{2}
	job.Command = "server"
	id := h.Start(job)
	h.Load(id, Program("/srv/bin/server", "gfx90a", "gfx942:sramecc+:xnack-"),
		Built("/srv/lib/libattention.so", "compressed bundle", "gfx11-generic", "gfx9-4-generic"),
		Built("/srv/lib/librocblas.so.5", "kpack", "gfx942", "gfx942:xnack+"),
		Built("/srv/lib/libsampler.so", "bundle", "amdgcnspirv"))
	const all = 1<<32 - 1
	for i, words := range [][]uint32{{all, all}, {0, 0, all, all, all, all, all, all, all, 0xffff}} {
		Report(h, schema.Facts, h.Epoch, schema.StreamMask{
			ProcessID: id, Session: 1, Number: int32(i), Stream: new(uint64(i + 1)), NodeID: &h.GPUs[2], Words: words,
		})
	}
}
