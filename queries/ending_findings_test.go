package queries_test

import (
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

func (c cast) with(also func(*simulate.Host, string)) cast {
	c.also = also
	return c
}

func (c cast) beforeTheCollector() cast {
	c.unwatched = true
	return c
}

func whileBlind(h *simulate.Host, _ string) {
	since := int64(h.Uptime(h.Epoch.Add(-time.Hour)))
	simulate.Report(h, schema.Facts, h.Epoch, schema.Failure{Source: "processes", SinceNS: since, Code: new("unreadable")})
}

// bookedAs reports sacct's row of a job that ran for the first ten seconds of the last minute.
func bookedAs(state, exitCode string, gpus int32) func(*simulate.Host, string) {
	return func(h *simulate.Host, id string) {
		started := h.Epoch.Add(-time.Minute)
		simulate.Report(h, schema.Facts, h.Epoch, schema.Accounting{
			Job:         schema.Job{Scheduler: "slurm", JobID: id},
			SubmittedAt: started,
			StartedAt:   &started,
			EndedAt:     new(started.Add(10 * time.Second)),
			State:       &state,
			ExitCode:    &exitCode,
			GPUCount:    &gpus,
		})
	}
}

const tenSecondRun = 50 * time.Second

func TestJobFailed(t *testing.T) {
	t.Parallel()
	job := under("slurm", gpu0, task{opens: gpu0, uses: gpu0, to: tenSecondRun})
	expectFindings(stacktest.New(t), []castCase{
		{"an exit status", "JOB_FAILED", "failed (FAILED, exit status 2). sacct -j 1 ",
			job.with(bookedAs("FAILED", "2:0", 1))},
		{"a signal", "JOB_FAILED", "(FAILED, signal 11)", job.with(bookedAs("FAILED", "0:11", 1))},
		{"no memory", "JOB_FAILED", "(OUT_OF_MEMORY). sacct -j 3 --format=JobID,ReqMem",
			job.with(bookedAs("OUT_OF_MEMORY", "0:125", 1))},
		{"a node that took its collector along", "JOB_FAILED", "lost a node",
			job.with(bookedAs("NODE_FAIL", "1:0", 1)).beforeTheCollector()},
		{"success", "", "", job.with(bookedAs("COMPLETED", "0:0", 1))},
		{"cancelled", "", "", job.with(bookedAs("CANCELLED", "1:15", 1))},
		{"a time limit", "", "", job.with(bookedAs("TIMEOUT", "1:0", 1))},
		{"preempted", "", "", job.with(bookedAs("PREEMPTED", "0:15", 1))},
	})
}

func TestNeverStarted(t *testing.T) {
	t.Parallel()
	script := task{to: tenSecondRun, edit: func(p *schema.Process) {
		p.OpenedKFD = false
		p.Accessible = nil
		p.Used = nil
	}}
	opened := task{opens: gpu0, to: tenSecondRun}
	unread := opened
	unread.edit = func(p *schema.Process) { p.Used = nil }
	probed := func(h *simulate.Host, _ string) {
		h.Launch(firstTask(h), 0, simulate.Timing{Kernel: "gemm", Calls: 1, Timed: 1, Each: time.Millisecond})
	}

	expectFindings(stacktest.New(t), []castCase{
		{"a script", "NEVER_STARTED", "after 10 s without using a GPU. On h1 it held GPU node 2. None of its processes",
			under("slurm", gpu0, script)},
		{"a pod", "NEVER_STARTED", "kubectl logs --all-containers -n ml train", under("kubernetes", gpu0, opened)},
		{"one of its GPUs was used", "", "",
			under("slurm", four, script, task{opens: four, uses: gpu0, to: tenSecondRun})},
		{"it still runs", "", "", under("slurm", gpu0, task{opens: gpu0})},
		{"it had no GPU", "", "", under("slurm", nil, script)},
		{"rocminfo over ssh", "", "", under("user", nil, opened)},
		{"no collector ran", "", "", under("slurm", gpu0, script).beforeTheCollector()},
		{"the collector was blind", "", "", under("slurm", gpu0, script).with(whileBlind)},
		{"its use is unknown", "", "", under("slurm", gpu0, unread)},
		{"the probe saw a kernel", "", "", under("slurm", gpu0, opened).with(probed)},
		{"it had more GPUs elsewhere", "", "", under("slurm", gpu0, script).with(bookedAs("COMPLETED", "0:0", 2))},
	})
}

func TestIdleRanks(t *testing.T) {
	t.Parallel()
	busy := task{env: "RANK=0", uses: gpu0, from: 10 * time.Minute}
	ended := task{env: "RANK=1", to: tenSecondRun}
	waiting := task{env: "RANK=1", from: 10 * time.Minute}
	otherStep := ended
	otherStep.edit = func(p *schema.Process) { p.Step = new("1") }

	expectFindings(stacktest.New(t), []castCase{
		{"a rank that ended", "IDLE_RANKS", "Rank 1 opened the driver and saw a GPU, but ended without using one, " +
			"while rank 0 did.", under("container", nil, busy, ended)},
		{"a rank that waits", "IDLE_RANKS", "ran for minutes", under("flux", nil, busy, waiting)},
		{"one GPU each, selected by local rank", "IDLE_RANKS", "no device for its LOCAL_RANK of 1. srun --gpu-bind=none",
			under("slurm", []int{0, 1},
				task{env: "RANK=0|LOCAL_RANK=0", opens: gpu0, uses: gpu0},
				task{env: "RANK=1|LOCAL_RANK=1", opens: []int{1}, to: tenSecondRun})},
		{"it is still starting", "", "", under("container", nil, busy, task{env: "RANK=1"})},
		{"its wrapper ran rocminfo", "", "", under("container", nil, busy, ended, task{env: "RANK=1"})},
		{"its launcher only counts devices", "", "",
			under("container", nil, busy, waiting, task{env: "RANK=1", uses: []int{1}})},
		{"no rank used a GPU", "", "", under("container", nil, task{env: "RANK=0", to: tenSecondRun}, ended)},
		{"a step on the CPU", "", "", under("slurm", gpu0, busy, otherStep)},
		{"no collector ran", "", "", under("container", nil, busy, ended).beforeTheCollector()},
		{"it was hardly watched", "", "", under("container", nil, busy, waiting).beforeTheCollector()},
		{"the collector was blind", "", "", under("container", nil, busy, waiting).with(whileBlind)},
	})
}
