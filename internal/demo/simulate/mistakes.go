package simulate

import (
	"fmt"
	"time"
)

// mistakeScenes has the jobs that are mis-scheduled, each by a mistake that users really make.
var mistakeScenes = []scene{
	{
		model: MI250X, hosts: []string{"sim-mi250x-1", "sim-mi250x-2"},
		findings: map[string][]string{
			"4211": {"GPUS_HIDDEN", "GRANTED_IDLE", "NO_GPU_VISIBLE"},
			"4212": nil,
			"4213": {"GRANTED_IDLE", "RANKS_SHARE_GPU"},
		},
		play: func(hosts []*Host) {
			playDoubleMask(hosts)
			playCrowdedRanks(hosts[0], hosts[1])
		},
	},
	{
		model: MI210, hosts: []string{"sim-mi210-1", "sim-mi210-2"},
		findings: map[string][]string{
			"4214": {"GPUS_HIDDEN"},
			"4215": {"MASKS_DISAGREE"},
			"4216": {"NOT_CONFINED", "OUTSIDE_ALLOCATION"},
			"4217": {"GFX_OVERRIDE"},
			"4218": {"GRANTED_IDLE"},
			"4219": {"DIRTY_AT_START", "FOREIGN_PROCESS"},
			"4220": {"NUMA_FAR"},
			"4221": {"XGMI_SPLIT"},
		},
		play: func(hosts []*Host) {
			playBadVariables(hosts[0])
			playBadPlaces(hosts[1])
		},
	},
	{
		model: MI210, hosts: []string{"sim-mi300x-3", "sim-mi210-3"},
		findings: map[string][]string{"4222": {"STRAGGLER"}, "4223": {"MIXED_HARDWARE"}},
		play: func(hosts []*Host) {
			hosts[0].Install(MI300X)
			playSlowGPU(hosts[0])
			hosts[0].startRanks(confined("4223", "embed-corpus", "user1", "language", 20*time.Minute, 6, 7), 0)
			hosts[1].startRanks(confined("4223", "embed-corpus", "user1", "language", 20*time.Minute, 0, 1), 2)
		},
	},
}

// srun --gpus-per-task=1 gives each rank one GPU, numbered 0, and a wrapper then selects by local rank.
func playDoubleMask(hosts []*Host) {
	for i, h := range hosts {
		for local, gpu := range Span(4, 7) {
			job := confined("4211", "finetune-llm", "user2", "language", 42*time.Minute, Span(4, 7)...)
			job.Rank = 4*i + local
			job.Accessible = []int{gpu}
			job.VRAM = 52 << 30
			job.Env = Env{"ROCR_VISIBLE_DEVICES": "0", "HIP_VISIBLE_DEVICES": fmt.Sprint(local)}
			if local == 0 {
				job.Uses = []int{gpu}
			}
			h.train(job, 1)
		}
	}
}

// The same program runs twice: once with a device for each rank, and once with all four
// on device 0, at a quarter of the speed.
func playCrowdedRanks(good, bad *Host) {
	for rank := range 4 {
		job := confined("4212", "train-vit", "user3", "vision", 70*time.Minute, Span(0, 3)...)
		job.Rank = rank
		job.Uses = []int{rank}
		job.VRAM = 14 << 30
		job.Env["HIP_VISIBLE_DEVICES"] = fmt.Sprint(rank)
		good.train(job, 1)

		job = confined("4213", "train-vit", "user3", "vision", 35*time.Minute, Span(0, 3)...)
		job.Rank = rank
		job.Uses = []int{0}
		job.VRAM = 14 << 30
		bad.train(job, 3.9)
	}
}

func playBadVariables(h *Host) {
	spaced := confined("4214", "evaluate", "user1", "language", 2*time.Minute, 0, 1)
	spaced.Uses = []int{0}
	spaced.Env["HIP_VISIBLE_DEVICES"] = "0, 1"
	h.Start(spaced)

	both := confined("4215", "segment", "user3", "vision", 15*time.Minute, 2, 3)
	both.Uses = []int{2, 3}
	both.Env["HIP_VISIBLE_DEVICES"] = "0,1"
	both.Env["CUDA_VISIBLE_DEVICES"] = "1"
	h.Start(both)

	// With no device cgroup, a list that was written for another machine reaches past the grant.
	loose := confined("4216", "docking", "user4", "chemistry", 30*time.Minute, 4)
	loose.Accessible = nil
	loose.Uses = []int{4, 5}
	loose.Env["ROCR_VISIBLE_DEVICES"] = "4,5"
	h.Start(loose)

	overridden := confined("4217", "upscale", "user3", "vision", 10*time.Minute, 6)
	overridden.Env["HSA_OVERRIDE_GFX_VERSION"] = "9.0.8"
	h.startRanks(overridden, 0)

	notebook := confined("4218", "jupyter", "user4", "chemistry", 150*time.Minute, 7)
	notebook.NoDriver = true
	notebook.Maps = nil
	notebook.Command = "jupyter-lab"
	h.Start(notebook)
}

func playBadPlaces(h *Host) {
	// Someone logged in and left a model in memory, and the scheduler then gave that GPU away.
	h.Start(Process{
		User: "user4", Command: "ipython", Age: 80 * time.Minute, Uses: []int{0}, VRAM: 24 << 30, Busy: 1, Maps: rocm,
	})
	h.startRanks(confined("4219", "fold-proteins", "user1", "chemistry", 25*time.Minute, 0), 0)

	far := confined("4220", "decode-video", "user3", "vision", 45*time.Minute, 7)
	far.CPUs = "0-15"
	far.Busy = 40
	h.startRanks(far, 0)

	h.startRanks(confined("4221", "lattice", "user4", "physics", 55*time.Minute, 3, 4), 0)
}

func playSlowGPU(h *Host) {
	job := confined("4222", "pretrain-8b", "user1", "language", 100*time.Minute, Span(0, 5)...)
	for rank, slowdown := range []float64{1, 1.01, 0.99, 1.62, 1, 1.02} {
		job.Rank = rank
		job.Uses = []int{rank}
		job.VRAM = 150 << 30
		h.train(job, slowdown)
	}
}
