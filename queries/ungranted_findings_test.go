package queries_test

import (
	"slices"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

var (
	gpu0  = []int{0}
	noGPU = []int{}
	four  = simulate.Span(0, 3)
)

func under(scheduler string, granted []int, tasks ...task) cast {
	return cast{scheduler: scheduler, granted: granted, tasks: tasks}
}

func TestNoGPUVisibleWithoutAGrant(t *testing.T) {
	t.Parallel()
	emptied := repeat(2, task{env: "ROCR_VISIBLE_DEVICES=|FLUX_TASK_RANK=#"})
	expectFindings(stacktest.New(t), []castCase{
		{"a launcher's empty lists", "NO_GPU_VISIBLE", "2 ranks (0-1)", under("flux", nil, emptied...)},
		{"a Slurm job with no GPUs", "", "", under("slurm", nil, emptied...)},
		{"one process with an empty list", "", "", under("user", nil, task{env: "ROCR_VISIBLE_DEVICES="})},
		{"ranks kept on the CPU", "", "",
			under("flux", nil, repeat(2, task{env: "CUDA_VISIBLE_DEVICES=-1|FLUX_TASK_RANK=#"})...)},
		{"stacked lists over ssh", "NO_GPU_VISIBLE", "count from 0 within",
			under("user", nil, task{env: "ROCR_VISIBLE_DEVICES=3|HIP_VISIBLE_DEVICES=3"})},
		{"a word for a list", "NO_GPU_VISIBLE", `"all"`, under("container", nil, task{env: "HIP_VISIBLE_DEVICES=all"})},
		{"a word for no GPU", "", "", under("container", nil, task{env: "HIP_VISIBLE_DEVICES=none"})},
		{"no render nodes", "NO_GPU_VISIBLE", "--device=/dev/dri", under("container", nil, task{opens: noGPU})},
		{"a login that may open no GPU", "", "", under("user", nil, task{opens: noGPU})},
		{"a rank past the last GPU", "NO_GPU_VISIBLE", "Rank 1 ", under("container", nil,
			task{env: "RANK=0", uses: gpu0}, task{env: "RANK=1|HIP_VISIBLE_DEVICES=8"})},
		{"a coordinator", "", "", under("container", nil,
			task{env: "RANK=0", uses: gpu0}, task{env: "RANK=1|ROCR_VISIBLE_DEVICES="})},
		{"a coordinator beside Slurm's list", "", "", under("slurm", gpu0,
			task{env: "RANK=0", uses: gpu0}, task{env: "RANK=1|HIP_VISIBLE_DEVICES=-1|CUDA_VISIBLE_DEVICES=0"})},
	})
}

func TestWhoSharesAGPU(t *testing.T) {
	t.Parallel()
	const shared = "RANKS_SHARE_GPU"
	worker := task{env: "SLURM_PROCID=0", opens: four, uses: gpu0}
	loader := worker
	loader.edit = func(p *schema.Process) { p.ParentPID = new(int32(100)) }
	other := worker
	other.edit = func(p *schema.Process) { p.Command = new("monitor") }
	earlier := worker
	earlier.from = 4 * time.Minute
	neighbour := task{uses: []int{1}, edit: func(p *schema.Process) { p.JobID = "neighbour" }}
	ofTwo := repeat(2, task{env: "RANK=#|HIP_VISIBLE_DEVICES=0,1", uses: gpu0})

	expectFindings(stacktest.New(t), []castCase{
		{"ranks whose list names two", shared, "shared GPU node 2 while GPU node 3 had", under("container", nil, ofTwo...)},
		{"the other is a neighbour's", "", "", under("container", nil, append(slices.Clone(ofTwo), neighbour)...)},
		{"ranks whose list names one", "", "",
			under("container", nil, repeat(2, task{env: "RANK=#|HIP_VISIBLE_DEVICES=0", uses: gpu0})...)},
		{"Slurm's tasks", shared, "srun --gpus-per-task=1",
			under("slurm", four, repeat(4, task{env: "SLURM_PROCID=#", opens: four, uses: gpu0})...)},
		{"more tasks than GPUs", shared, "$((SLURM_PROCID % 4))",
			under("slurm", four, repeat(5, task{env: "SLURM_PROCID=#", opens: four, uses: gpu0})...)},
		{"Flux's tasks", shared, "flux run --gpus-per-task=1",
			under("flux", nil, repeat(2, task{env: "FLUX_TASK_RANK=#", uses: gpu0})...)},
		{"each has its own, and a context on the first", "", "", under("slurm", four,
			task{env: "RANK=0", uses: gpu0}, task{env: "RANK=1", uses: []int{0, 1}},
			task{env: "RANK=2", uses: []int{0, 2}})},
		{"two of them have none of their own", shared, "2 ranks (0-1)", under("slurm", four,
			task{env: "RANK=0", uses: gpu0}, task{env: "RANK=1", uses: gpu0}, task{env: "RANK=2", uses: []int{1, 2}})},
		{"ranks that take turns", "", "", under("slurm", four,
			task{env: "RANK=0", uses: gpu0, from: 3 * time.Minute, to: 2 * time.Minute},
			task{env: "RANK=1", uses: gpu0})},

		{"workers of one task", shared, "2 processes were crowded", under("slurm", four, worker, worker)},
		{"workers of a pod", shared, "give each worker one of its 4 GPUs",
			under("kubernetes", four, repeat(4, task{opens: four, uses: gpu0})...)},
		{"workers that inherit RANK", shared, "3 processes",
			under("kubernetes", four, repeat(3, task{env: "RANK=0", opens: four, uses: gpu0})...)},
		{"a task and its data loaders", "", "", under("slurm", four, worker, loader, loader, loader)},
		{"a task and another program", "", "", under("slurm", four, worker, other)},
		{"programs started minutes apart", "", "", under("slurm", four, earlier, worker)},
		{"a user's workers, with a list", shared, "3 processes",
			under("user", nil, repeat(3, task{env: "HIP_VISIBLE_DEVICES=0,1,2", uses: gpu0})...)},
		{"a user's programs, with none", "", "", under("user", nil, repeat(3, task{uses: gpu0})...)},
	})
}
