package simulate

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gpuledger/gpuledger/schema"
)

// A workload is a kind of job that the fleet's past is full of.
type workload struct {
	name, user, account string
	weight              int // how often it comes up in the mix
	granted, used       int // cards
	hours               int // about
	busy, vram          int // percentages
	env                 Env
	kernels             []PastKernel
	targets             []string // of its own program, if it has one
	gfx                 int      // the only ISA that it is sent to, if any
}

var (
	transformer = []PastKernel{
		{"Cijk_Alik_Bljk_BBS_BH_MT256x256x64", new(HipBLASLt), 0.46, 840 * time.Microsecond},
		{"fmha_fwd_hd128_bf16", new(ASMAttention), 0.21, 620 * time.Microsecond},
		{"ncclDevKernel_Generic_4", nil, 0.12, 2100 * time.Microsecond},
		{"multi_tensor_adam", nil, 0.05, 95 * time.Microsecond},
	}
	convolutional = []PastKernel{
		{"igemm_fwd_nhwc_bf16", new(MIOpen), 0.31, 410 * time.Microsecond},
		{"igemm_bwd_nhwc_bf16", new(MIOpen), 0.24, 530 * time.Microsecond},
		{"multi_tensor_adam", nil, 0.04, 95 * time.Microsecond},
	}
	stencil = []PastKernel{
		{"_Z11advect_fluxPKdPdi", nil, 0.38, 1300 * time.Microsecond},
		{"_Z12relax_jacobiPKdPdi", nil, 0.2, 240 * time.Microsecond},
	}
)

var workloads = []workload{
	{
		name: "pretrain-13b", user: "user1", account: "language",
		weight: 8, granted: 4, used: 4, hours: 44, busy: 90, vram: 86,
		kernels: transformer, gfx: MI300X.GFX,
	},
	{
		name: "eval-harness", user: "user7", account: "language",
		weight: 2, granted: 2, used: 2, hours: 20, busy: 44, vram: 38,
		kernels: transformer, gfx: MI300X.GFX,
	},
	{
		name: "segmenter", user: "user2", account: "vision",
		weight: 4, granted: 3, used: 3, hours: 36, busy: 68, vram: 55,
		kernels: convolutional,
	},
	{
		name: "cfd-solver", user: "user3", account: "fluids",
		weight: 7, granted: 4, used: 4, hours: 40, busy: 60, vram: 62,
		kernels: stencil, targets: []string{"gfx90a"}, gfx: MI250X.GFX,
	},
	{
		name: "md-replica", user: "user4", account: "chemistry",
		weight: 3, granted: 1, used: 1, hours: 40, busy: 17, vram: 9,
		targets: []string{"gfx90a", "gfx942"},
	},
	{
		name: "notebook", user: "user5", account: "vision",
		weight: 2, granted: 1, used: 1, hours: 30, busy: 5, vram: 4,
	},
	{
		name: "basecall", user: "user6", account: "genomics",
		weight: 2, granted: 4, used: 1, hours: 24, busy: 74, vram: 45,
	},
	{
		name: "docking", user: "user8", account: "chemistry",
		weight: 1, granted: 2, hours: 8,
		env: Env{"HIP_VISIBLE_DEVICES": "-1"},
	},
}

// demand is the part of a host that jobs ask for: a third at first and growing, and less at weekends.
func demand(began, at time.Time) float64 {
	part := 0.3 + 0.42*float64(at.Sub(began))/float64(historyLength)
	if weekday := at.UTC().Weekday(); weekday == time.Saturday || weekday == time.Sunday {
		part *= 0.8
	}
	return part
}

// schedule fills a chapter with jobs, each on the first GPUs that are free.
func (c chapter) schedule(host string, began time.Time) (jobs []PastJob) {
	random := rand.New(rand.NewPCG(hash(host), uint64(c.From.Sub(began))))
	var mix []workload
	for _, w := range workloads {
		if w.gfx == 0 || w.gfx == c.model.GFX {
			mix = append(mix, slices.Repeat([]workload{w}, w.weight)...)
		}
	}

	// The next job asks for GPUs one to three hours after the last.
	nextArrival := func(at time.Time) time.Time {
		return at.Add(time.Hour + time.Duration(random.IntN(7200))*time.Second)
	}

	heldUntil := make([]time.Time, cards*c.model.Partitions)
	for at := c.From; c.To.Sub(at) > time.Hour; at = nextArrival(at) {
		free := slices.DeleteFunc(Span(0, len(heldUntil)-1), func(gpu int) bool { return heldUntil[gpu].After(at) })
		w := mix[random.IntN(len(mix))]
		size := w.granted * c.model.Partitions
		heldPart := 1 - float64(len(free)-size/2)/float64(len(heldUntil)) // with half of this job
		if size > len(free) || heldPart > demand(began, at) {
			continue
		}

		job := w.job(c.model, free[:size], random.Uint64())
		seconds := w.hours * (1800 + random.IntN(3600)) // from half to one and a half times the usual
		job.From = at
		job.To = at.Add(time.Duration(seconds) * time.Second)
		if job.To.After(c.To) {
			job.To = c.To
		}
		for _, gpu := range job.Granted {
			heldUntil[gpu] = job.To.Add(2 * time.Minute)
		}
		jobs = append(jobs, job)
	}
	return jobs
}

// olderIsSlowerBy is made up, so that a plan has a factor to suggest.
const olderIsSlowerBy = 2

func (w workload) job(m Model, granted []int, seed uint64) PastJob {
	job := PastJob{
		Name:    w.name,
		User:    w.user,
		Account: w.account,
		Granted: granted,
		Uses:    granted[:w.used*m.Partitions],
		Env:     w.env,
		Kernels: w.kernels,
		VRAM:    m.VRAM / int64(m.Partitions) * int64(w.vram) / 100,
		Busy: func(at time.Time) int16 {
			percentOfUsual := 85 + int(hash(seed, at.Unix())%26)
			return int16(w.busy * percentOfUsual / 100)
		},
	}
	if m.GFX != MI300X.GFX && w.gfx == 0 {
		job.Kernels = slices.Clone(w.kernels)
		for i := range job.Kernels {
			job.Kernels[i].Takes *= olderIsSlowerBy
		}
	}
	if w.targets != nil {
		job.Binaries = []schema.Binary{Program("/home/"+w.user+"/bin/"+w.name, w.targets...)}
	}
	return job
}
