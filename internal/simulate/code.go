package simulate

import (
	"slices"
	"time"

	"github.com/gpuledger/gpuledger/schema"
)

// HipDNN returns the mappings of a process that has loaded hipDNN with the named plugins.
func HipDNN(plugins ...string) []string {
	mapped := append(slices.Clone(rocm), "/opt/rocm-6.4.1/lib/libhipdnn_backend.so")
	for _, plugin := range plugins {
		mapped = append(mapped, "/opt/rocm-6.4.1/lib/hipdnn_plugins/engines/"+plugin)
	}
	return mapped
}

// Built describes a file of one translation unit.
func Built(path, format string, targets ...string) schema.Binary {
	return schema.Binary{Path: path, Format: &format, Targets: append([]string{}, targets...), Units: new(int32(1))}
}

// Program describes an executable of one translation unit.
func Program(path string, targets ...string) schema.Binary {
	program := Built(path, "bundle", targets...)
	program.IsProgram = true
	return program
}

// Load reports a process's GPU code, in place of files for a collector to read.
func (h *Host) Load(id schema.ProcessID, binaries ...schema.Binary) {
	Report(h, schema.Facts, h.Epoch, schema.Binaries{ProcessID: id, Binaries: binaries})
}

// An EngineRun is what the probe counts for one hipDNN engine. Each execution launches one kernel.
type EngineRun struct {
	Engine     int64
	Kernel     string
	Executions int64
	Each       time.Duration
}

// Execute reports the engines that a process ran on one GPU.
func (h *Host) Execute(id schema.ProcessID, gpu int, runs ...EngineRun) {
	totals := schema.KernelTotals{ProcessID: id, Session: 1}
	for _, run := range runs {
		kernel := schema.Kernel{Name: run.Kernel}
		Report(h, schema.Facts, h.Epoch, kernel)
		Report(h, schema.Facts, h.Epoch, schema.EngineUse{ProcessID: id, Session: 1, EngineID: run.Engine, NodeID: h.GPUs[gpu], Executions: run.Executions})
		totals.Totals = append(totals.Totals, schema.KernelTotal{
			Kernel: kernel.Key(), NodeID: &h.GPUs[gpu], EngineID: &run.Engine,
			Calls: run.Executions, Timed: run.Executions, TotalNS: new(run.Executions * int64(run.Each)),
			Buckets: []int16{schema.Bucket(int64(run.Each))}, Weights: []float32{float32(run.Executions)},
		})
	}
	Report(h, schema.Facts, h.Epoch, totals)
}

// The ids of some of hipDNN's engines.
const (
	MIOpen              int64 = 0x15B46865C717A122
	MIOpenDeterministic int64 = -0x5DA7ABE59255E21D
	ASMAttention        int64 = 0x416BD1881C4A0CA4
	HipBLASLt           int64 = 0x79AEB17432D4A22B
)

func init() {
	scenes = append(scenes, scene{
		model: MI300X, hosts: []string{"sim-mi300x-code"},
		findings: map[string][]string{"4401": {"ISA_MISMATCH"}, "4402": {"CU_MASKED"}, "4403": {"ENGINE_UNEXPECTED"}, "4404": nil},
		play: func(hosts []*Host) {
			h := hosts[0]
			playOldBuild(h)
			playForgottenMask(h)
			playSplitEngines(h)
			playWellBuilt(h)
		},
	})
}

// A solver built for the site's older MI250X lands on an MI300X.
func playOldBuild(h *Host) {
	job := confined("4401", "cfd-solver", "user3", "fluids", 2*time.Minute, 0)
	job.Uses, job.Command = []int{0}, "solver"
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
		job.Rank, job.Uses = rank, []int{gpu}
		job.Maps = HipDNN("libmiopen_plugin.so", "libhip_kernel_provider.so", "libhipblaslt_plugin.so")
		job.Env["HIP_VISIBLE_DEVICES"] = List([]int{rank})
		convolution := EngineRun{MIOpen, "igemm_fwd_nhwc_bf16", 900_000, 410 * time.Microsecond}
		if rank == 3 {
			job.Env["HIPDNN_HEUR_FALLBACK_ENGINE_ORDER"] = "MIOPEN_ENGINE_DETERMINISTIC,ASM_SDPA_ENGINE"
			convolution = EngineRun{MIOpenDeterministic, "naive_conv_fwd_nhwc_bf16", 900_000, 1650 * time.Microsecond}
		}
		h.Execute(h.Start(job), gpu, convolution, EngineRun{ASMAttention, "fmha_fwd_hd128_bf16", 300_000, 620 * time.Microsecond})
	}
}

// A healthy server, whose binaries load in every way there is and whose two streams share the GPU by mask.
func playWellBuilt(h *Host) {
	job := confined("4404", "inference", "user1", "language", 90*time.Minute, 2)
	job.Uses, job.Command = []int{2}, "server"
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
